exports_files([
    "op_loader.py",
    "record.py",
])
