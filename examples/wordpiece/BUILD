load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "wordpiece",
    srcs = [
        "cc/characters.cc",
        "cc/encoder.cc",
        "cc/trie.cc",
        "cc/vocabulary.cc",
        "cc/wordpiece.cc",
    ],
    hdrs = [
        "cc/characters.h",
        "cc/encoder.h",
        "cc/trie.h",
        "cc/utf8.h",
        "cc/vocabulary.h",
    ],
    abi = "portable",
    deps = ["@cc_packages//:libutf8proc"],
)
