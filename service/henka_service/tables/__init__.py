"""Tables of rows: fitting, scoring, evaluating and comparing them, and the models that a server keeps."""
