// The minor versions of TensorFlow 2 that are supported. The probe, and through
// it all of the tool, reads them from here.

#ifndef PORTABLE_TF_VERSIONS_H_
#define PORTABLE_TF_VERSIONS_H_

#define TFOP_OLDEST_PORTABLE 12
#define TFOP_OLDEST_NATIVE 16
// Raise it once the tests pass on that version with PORTABLE_THREAD_POOL=1,
// PORTABLE_XLA=1 and PORTABLE_GPU=1.
#define TFOP_NEWEST 22
// Portable ops run under XLA and on a GPU from this one up to the nightlies
// after the newest.
#define TFOP_OLDEST_XLA 16

#endif  // PORTABLE_TF_VERSIONS_H_
