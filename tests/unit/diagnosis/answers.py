from pipeline.diagnosis.offline import explain_log
from pipeline.diagnosis.reader import Reader
from pipeline.model import Result
from tests.support.executor_log import ExecutorLog


def diagnosed(text):
    reader = Reader()
    reader.read("saved.log", [text])
    return Result("diagnose", cause=explain_log(reader.log)[0], errors=reader.log.errors.described())


def line(message, caller="client/client.go:9", level="error", console=False, **fields):
    return ExecutorLog(console=console).say(message, caller, level, **fields).text
