"""The C++ half of `tfop port`."""

import cProfile
import re
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.commands import succeed
from tfop.port.cpp import Summary, rewrite, summarize

OLD_IDIOMS = Path(__file__).parents[1] / "data/old_idioms.cc"
KERNEL = '#include "tensorflow/core/framework/op_kernel.h"\n'


def port_files(files):
    """Every file as it ends up, and the notes. A second run must agree."""
    sources = {Path(name): text.encode("latin-1") for name, text in files.items()}
    changed, notes = rewrite(sources)
    assert all(sources[path] != content for path, content in changed.items())
    assert rewrite(sources | changed) == ({}, notes)
    return {str(path): text.decode("latin-1") for path, text in (sources | changed).items()}, notes


def port(text, name="op.cc"):
    return port_files({name: text})[0][name]


def sides(marked):
    """The text before and after, from one that marks each edit as «old→new»."""
    return [re.sub(r"«(.*?)→(.*?)»", side, marked, flags=re.S) for side in (r"\1", r"\2")]


def check_files(marked):
    ported, notes = port_files({name: sides(text)[0] for name, text in marked.items()})
    assert ported == {name: sides(text)[1] for name, text in marked.items()}
    assert notes == []


def check_code(marked, name="op.cc"):
    old, new = sides(marked)
    ported, notes = port_files({name: f"{KERNEL}{old}\n"})
    assert re.sub(r"#include .*\n", "", ported[name]) == f"{new}\n"
    assert notes == []


def in_tensorflow(code):
    return f"namespace tensorflow {{\n{code}\n}}"


def in_function(code):
    return in_tensorflow(f"void f() {{ {code} }}")


OK = "«Status::OK→absl::OkStatus»()"
NOT_FOUND = "«error::NOT_FOUND→absl::StatusCode::kNotFound»"


@pytest.mark.parametrize(
    "code",
    [
        f"return {OK};",
        "return «::tensorflow::Status::OK→absl::OkStatus»();",
        "return «Status /* why */ ::OK→absl::OkStatus /* why */ »();",
        f'return Status({NOT_FOUND}, "x");',
        f'Status s{{a == error::OK ? {NOT_FOUND} : b, "x"}};',
        'error::Code c; return Status(«c→static_cast<absl::StatusCode>(c)», "x");',
        "Status s; error::Code c = «s.code()→static_cast<error::Code>(s.code())»;",
        f"switch (s.code()) {{ case {NOT_FOUND}: break; }}",
        "g(«errors::Code::DATA_LOSS→absl::StatusCode::kDataLoss»);",
        "if («tensorflow::errors::→absl::»IsNotFound(s)) return;",
        'Status r; g("x" + «r.error_message()→std::string(r.message())»);',
        "g(«c->status().error_message()→std::string(c->status().message())»);",
        "Status r; LOG(INFO) << r.«error_message→message»();",
        "Status r; StringPiece p = r.«error_message→message»();",
        "Status* r; p = «r->error_message().c_str()→absl::StatusMessageAsCStr(*r)»;",
        "g(Make<int>(1).«ValueOrDie→value»());",
        "if (a) «all[0].ConsumeValueOrDie→std::move(all[0]).value»();",
        "«xla::→absl::»StatusOr<int> r;",
        "«PersistentTensor→Tensor» p; g(«p.AccessTensor(c)→&p», «*p.AccessTensor(c)→p»);",
        "p«.AccessTensor(c)->→.»dims(); g(q«->AccessTensor(c)→»);",
        "c->«allocate_persistent→allocate_temp»(E<A, B>::v, {1, 2}, «&p, &t→t = &p», attr);",
        "c->«allocate_persistent→allocate_temp»(type, shape, &p«, nullptr→»);",
        "t.flat<«string→tstring»>(); t->template shaped<«std::string→tstring», 2>({1, 2});",
        "TTypes<const «string→tstring»>::Flat x;",
        "t.vec<«long long→int64_t»>(); t.vec<«unsigned long long→uint64_t»>();",
        "typedef long long Id; «Id→int64_t»* p = t.flat<«Id→int64_t»>().data();",
        "auto v = t.vec<int64>(); const «long long→int64_t»* p = &v(0);",
        "«string→tstring»& s = t.vec<«string→tstring»>()(0);",
        "const string& s = t.vec<«string→tstring»>()(0);",
        '«long long→int64_t» n; c->GetAttr("n", &n);',
        "int64 n; std::max«→<int64_t>»(n - 1, 0LL);",
        "StringPiece p; auto q = p.substr(1); g(«q.ToString()→std::string(q)»);",
        "for (StringPiece p : all) g(«p.ToString()→std::string(p)»);",
        'StringPiece* p; «p->starts_with(→absl::StartsWith(*p, »"a");',
        '«StringPiece(s).ends_with(→absl::EndsWith(StringPiece(s), »"a");',
        'StringPiece p; «p.Consume(→absl::ConsumePrefix(&p, »"a");',
        "StringPiece p; return«(p).ToString()→ std::string((p))»;",
        "return«*p.AccessTensor(c)→ p»;",
        "StringPiece p; { Status p; p.ToString(); } «p.ToString()→std::string(p)»;",
        "«this->IsLegacyScalar→TensorShapeUtils::IsScalar»(s);",
        "«IsLegacyVector→TensorShapeUtils::IsVector»(s);",
        "«MakeUnique→std::make_unique»<A>(«WrapUnique→absl::WrapUnique»(p));",
        "«bfloat16::round_to_bfloat16→static_cast<bfloat16>»(x);",
        '«REGISTER_KERNEL_BUILDER(Name("A").Device(DEVICE_SYCL), A);→»',
    ],
)
@pytest.mark.parametrize(
    "place",
    [
        in_function,
        lambda code: in_tensorflow(f"#define BODY(c) \\\n  {code}"),
        lambda code: in_tensorflow(f'REGISTER_OP("A").SetShapeFn([](Context* c) {{ {code} }});'),
        lambda code: in_tensorflow(f"#if A\nvoid f(int) {{\n#else\nvoid f() {{\n#endif\n{code} }}"),
        lambda code: in_tensorflow(f"UNKNOWN(a b, return) @ MACRO\nvoid f() {{ {code} }}"),
    ],
    ids=["function", "macro", "lambda", "branches", "syntax error"],
)
def test_statement_is_rewritten_wherever_it_is(code, place):
    check_code(place(code))


@pytest.mark.parametrize(
    "code",
    [
        "class A { int n_ «→TF_»GUARDED_BY(mu_); void f() «→TF_»LOCKS_EXCLUDED(mu_); };",
        "namespace tf = tensorflow; auto s = «tf::Status::OK→absl::OkStatus»();",
        f"using Status = tensorflow::Status; auto s = {OK};",
        f"namespace db {{ class Status {{}}; }}\n{in_function(f'db::Status::OK(); {OK};')}",
        "auto s = t.flat<«std::string→tensorflow::tstring»>();",
        "using namespace tensorflow; using std::string; auto s = t.flat<«string→tstring»>();",
        "bool b = «IsLegacyScalar→tensorflow::TensorShapeUtils::IsScalar»(s);",
        "#define MESSAGE(s) «(s).status().error_message()→std::string((s).status().message())»",
        in_tensorflow(
            'REGISTER_KERNEL_BUILDER(Name("A").TypeConstraint<«string→tstring»>("T"),'
            " A<long long, «string→tstring»>);"
        ),
        in_tensorflow(
            '#define ONE(D, T) Name("A").TypeConstraint<T>("T")\n#define ALL(T) ONE(string, T)\n'
            "ALL(«long long→int64_t»); ONE(string, float);"
        ),
    ],
)
def test_declaration_is_rewritten(code):
    check_code(code)


@pytest.mark.parametrize(
    "code",
    [
        'auto s = "Status::OK()"; // Status::OK() \\\n Status::OK()',
        'auto s = R"x(")" Status::OK() )x"; /* Status::OK() */',
        '#define S "/* \\" */ Status::OK()"',
        'OP("a", ) ) "Status::OK()" operator "x Status::OK()" {',
        "#error Status::OK() is gone",
        "#define NAME(x) x##MakeUnique<int>",
        "struct Status { static Status OK(); }; auto s = Status::OK();",
        "namespace db { class Status {}; auto s = Status::OK(); }",
        "namespace db { class Status {}; } using namespace db; auto s = Status::OK();",
        "using arrow::Status; auto s = Status::OK();",
        "using Status = arrow::Status; auto s = Status::OK();",
        "auto s = arrow::Status::OK();",
        "auto a = x.value_or(1); auto b = mine::errors::IsNotFound(s);",
        "void f(arrow::Result<int> r) { r.ValueOrDie(); }",
        "void f(Reply status) { status.error_message(); }",
        "void f(std::string s, std::string_view v) { s.starts_with(v); v.ends_with(s); }",
        "void f(Status s, re2::StringPiece p) { s.ToString(); p.ToString(); g().ToString(); }",
        "class StringPiece {}; void f(StringPiece p) { p.ToString(); }",
        "void f(StringPiece p); void g() { p.ToString(); }",
        "#define GUARDED_BY(x)\nint n GUARDED_BY(mu);",
        in_tensorflow("template <class T> T* MakeUnique(); auto p = MakeUnique<int>();"),
        "bool IsLegacyScalar(Shape s); bool b = IsLegacyScalar(s);",
        "struct PersistentTensor { int AccessTensor(int); } p; int n = p.AccessTensor(1);",
        "std::vector<string> a; vec<long long> b; long long* p = t.flat<float>().data();",
        "typedef long long int64_t; auto v = t.flat<int64_t>();",
        "void f(long long n) { std::max(0LL, n); }",
        "class A : public OpKernel { string DebugString(); };",
        "class A : ResourceBase { string DebugString(); string DebugString() const; };",
        "#ifdef TENSORFLOW_USE_SYCL\nREGISTER_KERNEL_BUILDER(Device(DEVICE_SYCL), A);\n#endif",
        in_function("if (s.code() == error::NOT_FOUND) reply.set_code(error::INTERNAL);"),
        in_function("int4 quantized;"),
    ],
)
def test_look_alike_stays(code):
    check_code(code)


def test_cuda_vectors_are_qualified_only_where_tensorflow_hides_them():
    inside = "«→::»int2 a = make_int2(0, 0); t.flat<int4>(); ::int4 b; g(c ? a :«→ ::»int2{});"
    check_code(f"int2 outside;\n{in_function(inside)}", "op.cu.cc")
    check_code("using namespace tensorflow; __global__ void f(«→::»uint4* p);")


@pytest.mark.parametrize(
    ("code", "replacement"),
    [
        ("c->allocate_persistent(type, shape, &p, out);", "allocate_temp(type, shape, &tensor)"),
        ("Fetch().error_message();", "std::string(status.message())"),
        ('Fetch().starts_with("a");', "absl::StartsWith"),
        ("struct Mine { int ValueOrDie(); }; Fetch().ValueOrDie();", "value()"),
        ("if (device == DEVICE_SYCL) return;", "Remove"),
        ("Kernel()->IsLegacyScalar(s);", "TensorShapeUtils::IsScalar"),
        ('return {error::INTERNAL, "x"};', "absl::StatusCode::kInternal"),
        ("allow_legacy_scalars();", "false"),
        ("x.round_to_bfloat16(1);", "static_cast<bfloat16>"),
        ('std::vector<long long> v; c->GetAttr("v", &v);', "std::vector<int64_t>"),
        ("} template struct Functor<GPUDevice, long long>; void g() {", "int64_t"),
        ("\n#define F(T) t.flat<T>(); f_##T()\nF(string);", "tstring"),
        ("\n#define F(T) T x = make_##T()\nF(int2);", "::int2"),
        ('\n#include "tensorflow/core/lib/gtl/optional.h"\n//', "std::optional"),
    ],
)
def test_what_is_unsafe_is_reported_at_its_new_line(code, replacement):
    old = KERNEL + in_tensorflow(f"auto p = MakeUnique<A>();\nvoid f() {{ {code}\n}}")
    ported, (note,) = port_files({"op.cu": old})
    line = ported["op.cu"].splitlines()[note.line - 1]
    assert "#include <memory>" in ported["op.cu"] and code in ported["op.cu"]
    assert line.endswith(code.removesuffix("\n//").splitlines()[-1])
    assert note.path == Path("op.cu") and replacement in note.message


@pytest.mark.parametrize(
    "include",
    [
        '"«third_party/eigen3/→»Eigen/Core"',
        "<«third_party/eigen3/→»unsupported/Eigen/CXX11/Tensor>",
        '"tensorflow/core/util/«cuda→gpu»_kernel_helper.h"',
        '"tensorflow/core/«kernels→framework»/bounds_check.h"',
        '"tensorflow/core/«lib/core→platform»/blocking_counter.h"',
        '"tensorflow/core/platform/«default/→»logging.h"',
        '"«tensorflow→xla»/stream_executor/stream.h"',
        '"«tensorflow/stream_executor/lib→absl/status»/statusor.h"',
        '"xla/client/local_client.h"',
    ],
)
def test_include_follows_its_header(include):
    check_files({"op.h": f"#  include {include}  // Why.\n"})


@pytest.mark.parametrize("end", ["", "\n", " // Why", " // Why\n"])
def test_xla_builder_is_taken_from_whichever_folder_exists(end):
    new = '"xla/hlo/builder/lib/math.h"'
    assert port(f'#include "tensorflow/compiler/xla/client/lib/math.h"{end}').splitlines() == [
        f"#if __has_include({new})",
        f"#include {new}",
        "#else",
        f'#include "xla/client/lib/math.h"{end.rstrip()}',
        "#endif",
    ]


def test_vendored_header_keeps_its_path():
    old = '#include "third_party/eigen3/Eigen/Core"\n#include "tensorflow/core/util/ptr_util.h"\n'
    vendored = {
        "third_party/eigen3/Eigen/src/Core/Map.h": "",
        "tensorflow/core/util/ptr_util.h": "",
    }
    check_files({"op.cc": old, **vendored})


@pytest.mark.parametrize(
    "text",
    [
        f"#include <map>\n«→#include <queue>\n»\n{KERNEL}std::queue<int> q;",
        f"#include <float.h>\n{KERNEL}float f = FLT_MAX;",
        f"#if GPU\n{KERNEL}«→#include <stack>\n»std::stack<int> s;\n#endif",
        f"{KERNEL}«→#include <stack>\n»#if GPU\n#include <map>\n#endif\nstd::stack<int> s;",
        f'{KERNEL}«→#include <stack>\n»extern "C" {{\n#include <c.h>\n}}\nstd::stack<int> s;',
        "#ifndef A_H\n#define A_H\n«→#include <stack>\n»std::stack<OpKernel*> s;\n#endif",
        "\xef\xbb\xbf«→#include <stack>\n»std::stack<OpKernel*> s;",
        f'{KERNEL}«→#include "tensorflow/core/framework/bounds_check.h"\n»FastBoundsCheck(i, n);',
        '#include "«tensorflow/core/util/ptr_util→absl/memory/memory».h"\n'
        "auto p = «tensorflow→absl»::WrapUnique(q);",
    ],
)
def test_header_is_added_once_where_every_use_sees_it(text):
    check_files({"op.h": text})


def test_header_informs_the_files_that_include_it():
    header = """#include "tensorflow/core/framework/resource_mgr.h"
        class Base : public tensorflow::ResourceBase {};
        class Table : public Base {
          string DebugString()«→ const» override;
          tensorflow::StringPiece name_;
          «→mutable »tensorflow::mutex mu_;
          tensorflow::mutex other_mu_;
        };
        class Log { Text name_; string Name(); string DebugString(); };
    """
    source = """#include "acme/lib/table.h"
        string Table::DebugString()«→ const» {
          mutex_lock lock(mu_);
          return «name_.ToString()→std::string(name_)»;
        }
        string Log::DebugString() { return name_.ToString(); }
    """
    check_files({"lib/table.h": header, "lib/table.cc": source})


def test_own_definition_counts_only_where_it_is_included():
    check_files(
        {
            "db/status.h": "struct Status { static Status OK(); };",
            "cc/with.cc": f'{KERNEL}#include "../db/status.h"\nauto s = Status::OK();',
            "cc/without.cc": f"{KERNEL}auto s = {OK};",
        }
    )


def test_file_that_does_not_use_tensorflow_stays():
    check_files({"vendor.cc": "int n GUARDED_BY(mu); auto s = Status::OK(); float f = FLT_MAX;"})


def test_other_bytes_stay_and_new_lines_match_them():
    text = (
        f"\xef\xbb\xbf// Caf\xe9\x85\n{KERNEL}«→#include <memory>\n»"
        f"#define A \\\n  {OK}\nauto p = «MakeUnique→std::make_unique»<int>();\t\x0c"
    )
    check_files({"op.cc": text.replace("\n", "\r\n")})


CODE = st.sampled_from(
    [
        *(line for line in OLD_IDIOMS.read_text().splitlines() if not re.search('["/]', line)),
        *("Status::OK()", "p.ToString()", ".AccessTensor(c)", "StringPiece p;", "int2", "Status"),
        *("\n#if A\n", "\n#else\n", "\n#endif\n", "\n#define M(x) ", "\n", "::", "OK", "->"),
        *"(){}<>[],;.*&",
    ]
)
PROSE = st.sampled_from(
    [
        '/* Status::OK() " */',
        "// it's p.ToString()\n",
        '"/* flat<string>() \\" GUARDED_BY(mu)"',
        'R"x(" )" MakeUnique<int>())x"',
    ]
)


@settings(derandomize=True, database=None, deadline=None, max_examples=150)
@given(st.lists(CODE | PROSE.map(lambda prose: (prose,)), max_size=30))
def test_any_text_settles_and_keeps_its_comments_and_strings(pieces):
    prose = [piece[0] for piece in pieces if isinstance(piece, tuple)]
    text = " ".join("".join(piece) for piece in pieces)
    ported = port(f"{KERNEL}using namespace tensorflow;\n{text}", "op.cu")
    assert all(ported.count(piece) == prose.count(piece) for piece in prose)


def test_work_grows_with_the_size_and_no_faster():
    def calls(copies):
        text = OLD_IDIOMS.read_bytes()
        source = b"".join(
            re.sub(rb"Words|Glossary|REGISTER_(ON|CPU)", rb"\g<0>%d" % n, text)
            for n in range(copies)
        )
        with cProfile.Profile() as profile:
            changed, _ = rewrite({Path("op.cc"): source})
        assert b"Status::OK" not in changed[Path("op.cc")]
        return sum(function.callcount for function in profile.getstats())

    assert calls(10) < 6 * calls(2)


def test_summary():
    source = b"""#include <omp.h>
        #include "a/b.h"  // #include "c.h"
        // REGISTER_OP("Commented")
        #if 0
        REGISTER_OP("Disabled");
        #endif
        #define DECLARE(name) REGISTER_OP(name)
        REGISTER_OP("Ns>" "First").Doc("REGISTER_OP(\\"Quoted\\") __global__");
        PORTABLE_OP(op::Op<Second<float>>("Second").inputs("x"));
        int main() {}
    """
    assert summarize(source) == Summary(
        ops=["Ns>First", "Second"],
        has_kernels=True,
        includes=["omp.h", "a/b.h"],
        has_main=True,
        is_cuda=False,
        uses_openmp=True,
        includes_cuda=False,
        always_needs_cuda=False,
    )


@pytest.mark.parametrize(
    ("source", "fact", "expected"),
    [
        ("__global__ void f() {}", "is_cuda", True),
        ("void g() { f<<<1, 1>>>(); }", "is_cuda", True),
        ("#ifdef __CUDACC__\n__device__ int f();\n#endif", "is_cuda", False),
        ("#define BOTH __host__ __device__", "is_cuda", False),
        ("friend S& operator<<<T>(S&, A);", "is_cuda", False),
        ("#define R(T) \\\n REGISTER_KERNEL_BUILDER(A, B<T>)", "has_kernels", True),
        ('REGISTER_OP("A"); // REGISTER_KERNEL_BUILDER', "has_kernels", False),
        ("struct A { int main(); };", "has_main", False),
        ("#pragma omp parallel for", "uses_openmp", True),
        ('_Pragma("omp simd")', "uses_openmp", True),
        ("#pragma once\n// #pragma omp", "uses_openmp", False),
    ],
)
def test_one_fact(source, fact, expected):
    assert getattr(summarize(source.encode()), fact) is expected


def check_old_idioms_compile(python, folder):
    changed, notes = rewrite({OLD_IDIOMS: OLD_IDIOMS.read_bytes()})
    assert notes == []
    (folder / "op.cc").write_bytes(changed[OLD_IDIOMS])
    code = "import importlib.util as u; print(u.find_spec('tensorflow').origin)"
    include = Path(succeed(python, "-c", code).strip()).with_name("include")
    flags = ["-fsyntax-only", "-std=c++17", "-DNDEBUG", "-w", f"-I{include}"]
    succeed("c++", *flags, folder / "op.cc")


@pytest.mark.long("versions")
def test_old_idioms_compile_once_rewritten(tmp_path):
    check_old_idioms_compile(sys.executable, tmp_path)


@pytest.mark.long("versions")
def test_old_idioms_compile_on_the_oldest(oldest_python, tmp_path):
    check_old_idioms_compile(oldest_python, tmp_path)


STREAM = '«→#include "gpu/stream/stream.h"\n»'


@pytest.mark.parametrize(
    "statement",
    [
        "k<A, B><<<dim3(1, 2), n >> 1«→, 0, tfop::Stream()»>>>(x);",
        "k «<< <→<<<»1, 2«→, 0, tfop::Stream()» >> > (x);",
        "k<<<f<A, B>(n), 2, 64«→, tfop::Stream()»>>>(x);",
        "k<<<1, 2, 0, «NULL→tfop::Stream()»>>>(x); k<<<1, 2, 0, own>>>(x);",
        "GpuLaunchKernel(k<A, B>, 1, 2, 0, «0→tfop::Stream()», x);",
        "GpuLaunchKernel(k<A, B>, 1, 2, 0, own); k<<<1, 2«→, 0, tfop::Stream()»>>>();",
        "«cudaMemset→cudaMemsetAsync»(y, 0, n«→, tfop::Stream()»);",
        "e = «cudaMemcpy→cudaMemcpyAsync»(y, x, n, kind«→, tfop::Stream::waited_for()»);",
        "cudaMemcpyAsync(y, x, n, kind«→, tfop::Stream()»);",
        "cudaStreamSynchronize(«0→tfop::Stream()»);",
        "«→(tfop::DefaultStream(), »thrust::sort(a, b)«→)»; thrust::sort(par.on(s), a, b);",
        "«→(tfop::DefaultStream(), »cub::DeviceScan::InclusiveSum(t, n, x, y, 3)«→)»;",
        "«→(tfop::DefaultStream(), »cublasSgemm(handle, x)«→)»; cublasCreate(&handle);",
        "«→const tfop::DefaultStream in_order; »thrust::device_vector<int> v(x, x + 3);",
        "«→const tfop::DefaultStream in_order; »cudaStream_t s = 0; k<<<1, 2, 0, s>>>(x);",
    ],
)
def test_work_on_the_default_stream_moves(statement):
    check_files({"a.cu": f"{STREAM}void f() {{ {statement} }}\n"})


def test_null_stream_that_a_function_is_given_moves():
    null = "«0→tfop::Stream()»"
    launch = f"void a(int n, cudaStream_t s = {null}) {{ k<<<1, 2, 0, s>>>(); }}"
    check_files({"a.cu": f"{STREAM}{launch}\nvoid b() {{ a(0); a(0, {null}); }}\n"})


def test_launch_from_a_kernel_stays():
    check_files({"a.cu": "__global__ void f() { k<<<1, 2>>>(); thrust::sort(a, b); }\n"})


def test_only_the_ops_that_reach_such_work_say_what_their_stream_is():
    def op(name, call, scope=""):
        compute = "void Compute(OpKernelContext* c) override"
        return f"struct {name} {{\n  {compute} {{\n{scope}    {call};\n  }}\n}};\n"

    scope = "«→    const tfop::KernelScope stream_scope(c);\n»"
    launch = "k<<<1, 2«→, 0, tfop::Stream()»>>>()"
    check_files(
        {
            "a.cu": f"{STREAM}void g() {{ {launch}; }}\nvoid F<GPU>::operator()() {{ g(); }}\n",
            "a.cc": '«→#include "gpu/stream/kernel_scope.h"\n»'
            + op("A", "F<Device>()()", scope)
            + op("B", "h()"),
        }
    )
