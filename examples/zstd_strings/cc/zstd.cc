// Compresses and decompresses each string of a tensor, with the library
// Zstandard.

#include <zstd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "portable/op.h"

namespace op = portable;

namespace {

size_t Checked(size_t result) {
  op::check(!ZSTD_isError(result),
            "Zstandard reports: ", ZSTD_getErrorName(result));
  return result;
}

struct Compress {
  int level = 3;
  std::string dictionary;

  static op::Shape shape(const op::Shape& text) { return text; }

  void init() {
    op::check(level >= 1 && level <= ZSTD_maxCLevel(),
              "level must be from 1 to ", ZSTD_maxCLevel(), ", but is ", level);
  }

  void compute(op::Input<std::string> text,
               op::Output<std::string> frames) const {
    // Calls may run at the same time, and a context serves only one.
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(
        ZSTD_createCCtx(), ZSTD_freeCCtx);
    // The dictionary is then indexed once, and not for each string.
    Checked(
        ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level));
    Checked(ZSTD_CCtx_loadDictionary(context.get(), dictionary.data(),
                                     dictionary.size()));
    for (int64_t i = 0; i < text.size(); ++i) {
      const std::string_view input = text[i];
      std::string frame(ZSTD_compressBound(input.size()), '\0');
      frame.resize(
          Checked(ZSTD_compress2(context.get(), frame.data(), frame.size(),
                                 input.data(), input.size())));
      frames[i] = frame;
    }
  }
};

struct Decompress {
  int64_t max_size = int64_t{1} << 28;
  std::string dictionary;

  static op::Shape shape(const op::Shape& frames) { return frames; }

  void compute(op::Input<std::string> frames,
               op::Output<std::string> text) const {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(
        ZSTD_createDCtx(), ZSTD_freeDCtx);
    for (int64_t i = 0; i < frames.size(); ++i) {
      const std::string_view frame = frames[i];
      const auto size = ZSTD_getFrameContentSize(frame.data(), frame.size());
      op::check(
          size != ZSTD_CONTENTSIZE_ERROR && size != ZSTD_CONTENTSIZE_UNKNOWN,
          "element ", i, " is not a Zstandard frame that states its size");
      // A frame of a few bytes may claim any size.
      op::check(max_size >= 0 && size <= static_cast<uint64_t>(max_size),
                "element ", i, " holds ", size,
                " bytes, which is more than max_size");
      op::check(size / ZSTD_BLOCKSIZE_MAX <= frame.size(), "element ", i,
                " is too short for the ", size, " bytes that it claims");
      std::string output(size, '\0');
      Checked(ZSTD_decompress_usingDict(
          context.get(), output.data(), output.size(), frame.data(),
          frame.size(), dictionary.data(), dictionary.size()));
      text[i] = output;
    }
  }
};

}  // namespace

PORTABLE_OP(op::Op<Compress>("ZstdCompress")
                .inputs("text")
                .outputs("frames")
                .elementwise()
                .attr("level", &Compress::level)
                .attr("dictionary", &Compress::dictionary));

PORTABLE_OP(op::Op<Decompress>("ZstdDecompress")
                .inputs("frames")
                .outputs("text")
                .elementwise()
                .attr("max_size", &Decompress::max_size)
                .attr("dictionary", &Decompress::dictionary));
