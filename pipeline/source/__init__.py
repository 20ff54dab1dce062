"""Git: our own clone of the checkout, patches, history."""
