// For an app that links TFLite itself. Depend on a custom_op's NAME_lite_cc:
//
//   for (int i = 0; const char* name = portable_lite_op_name(i); ++i) {
//     resolver.AddCustom(name, portable_lite_registration(name));
//   }

#ifndef PORTABLE_LITE_KERNELS_H_
#define PORTABLE_LITE_KERNELS_H_

#include <stdint.h>

#ifdef _WIN32
#define PORTABLE_LITE_API __declspec(dllexport)
#else
#define PORTABLE_LITE_API __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct TfLiteRegistration;

// Returns the name of each op that is linked in, and then null.
PORTABLE_LITE_API const char* portable_lite_op_name(int index);

// Returns null if there is no such op.
PORTABLE_LITE_API const struct TfLiteRegistration* portable_lite_registration(
    const char* name);

// Counts the runs of these kernels, to show that no other delegate took them.
PORTABLE_LITE_API int64_t portable_lite_invocations(void);

#ifdef __cplusplus
}
#endif

#endif  // PORTABLE_LITE_KERNELS_H_
