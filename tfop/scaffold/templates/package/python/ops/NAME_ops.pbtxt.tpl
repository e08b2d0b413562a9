# What stored graphs rely on. `tfop snapshot` writes this file.
# Draft: any change passes, until that command or a release records the op.
op {
  name: "${op}"
}
