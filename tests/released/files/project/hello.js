module.exports = async () => ({status: 200});
