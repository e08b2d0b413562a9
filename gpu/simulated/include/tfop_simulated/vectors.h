// CUDA's vector types, such as float4.

#ifndef GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_VECTORS_H_
#define GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_VECTORS_H_

#define TFOP_VECTORS(name, T)                                  \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };           \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { \
    T x, y, z, w;                                              \
  };                                                           \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }   \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
#define TFOP_TRIPLE(name, T)     \
  struct name##3 { T x, y, z; }; \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }
// clang-format off
TFOP_VECTORS(char, signed char) TFOP_VECTORS(uchar, unsigned char)
TFOP_VECTORS(short, short) TFOP_VECTORS(ushort, unsigned short)
TFOP_VECTORS(int, int) TFOP_VECTORS(uint, unsigned)
TFOP_VECTORS(long, long) TFOP_VECTORS(ulong, unsigned long)
TFOP_VECTORS(longlong, long long) TFOP_VECTORS(ulonglong, unsigned long long)
TFOP_VECTORS(float, float) TFOP_VECTORS(double, double)
TFOP_TRIPLE(uchar, unsigned char) TFOP_TRIPLE(int, int)
TFOP_TRIPLE(float, float) TFOP_TRIPLE(double, double)
#undef TFOP_VECTORS
#undef TFOP_TRIPLE

#endif  // GPU_SIMULATED_INCLUDE_TFOP_SIMULATED_VECTORS_H_
