.tfop
.venv
artifacts
