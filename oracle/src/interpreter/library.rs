//! The C library's names. A compiler may assume what they mean, and calls some of them itself, so
//! none of them can be a declared function that returns noise.

use phidiff_ir::{BinaryOp, Convention, Function, Intrinsic, Target, Type};

use super::program::{Action, Callee};
use crate::reference::Unsupported;
use crate::{harness_can_call, is_library_function};

/// The `double` forms. Each has a `float` form with an `f` at its end, and a `long double` one.
const UNMODELLED_MATH: &str = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp \
    exp10 exp2 expm1 fdim fmaximum fmaximum_num fminimum fminimum_num frexp hypot ilogb ldexp \
    lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nextafter nexttoward \
    pow remainder remquo scalbln scalbn sin sincos sinh tan tanh tgamma";

const UNMODELLED: &str = "_Exit _exit _longjmp _setjmp abort abs aligned_alloc alloca atexit atof \
    atoi atol atoll bcmp bcopy bsearch bzero calloc div exit fclose feof ferror fflush ffs ffsl \
    ffsll fgetc fgets fopen fprintf fputc fputs fread free fscanf fseek ftell fwrite getc getchar \
    getenv gets isalnum isalpha isascii isdigit islower isspace isupper labs ldiv llabs lldiv \
    longjmp malloc memalign memccpy memchr memcmp mempcpy memrchr perror posix_memalign printf \
    putc putchar puts qsort quick_exit rand realloc scanf setjmp siglongjmp sigsetjmp snprintf \
    sprintf srand sscanf stpcpy stpncpy strcasecmp strcat strchr strcmp strcoll strcpy strcspn \
    strdup strlcat strlcpy strlen strncasecmp strncat strncmp strncpy strndup strnlen strpbrk \
    strrchr strspn strstr strtod strtof strtok strtol strtoll strtoul strtoull toascii tolower \
    toupper ungetc valloc vfork vfprintf vprintf vsnprintf vsprintf wcslen";

/// The starts of the names of compilers' own helpers.
const RUNTIME_PREFIXES: &str = "__aarch64_ __ashl __ashr __assert_fail __atomic_ __clz __ctz \
    __div __extend __fix __float __lshr __mem __mod __mul __popcount __stack_chk_ __sync_ __trunc \
    __udiv __umod";

/// What a call to `function` does.
pub fn classify(function: &Function, target: Target) -> Result<Callee, Unsupported> {
    let name = function.name.as_str();
    let signature = &function.signature;
    match (modelled(name, target), &function.body) {
        (Some(_), Some(_)) => Err(Unsupported::LibraryName(name.into())),
        (None, Some(_)) if is_library_function(name) => Err(Unsupported::LibraryName(name.into())),
        (None, Some(_)) => Ok(Callee::Defined),
        (Some((action, params)), None)
            if signature.convention == Convention::C
                && signature.params.iter().map(|param| param.ty).eq(params.iter().copied())
                && signature.result.as_ref().is_none_or(|result| result.ty == params[0]) =>
        {
            Ok(Callee::Library(action))
        }
        (Some(_), None) => Err(Unsupported::LibraryFunction(name.into())),
        (None, None) if is_unmodelled(name) || is_library_function(name) => {
            Err(Unsupported::LibraryFunction(name.into()))
        }
        (None, None) if harness_can_call(target, signature) => Ok(Callee::Declared),
        (None, None) => Err(Unsupported::DeclaredSignature(name.into())),
    }
}

/// The instruction that a function amounts to, and its parameters. It returns the first one's type.
fn modelled(name: &str, target: Target) -> Option<(Action<'static>, Vec<Type>)> {
    let memory = |intrinsic, source| {
        Some((Action::Intrinsic(intrinsic), vec![Type::PTR, source, target.pointer_int()]))
    };
    match name {
        "memcpy" => return memory(Intrinsic::Memcpy, Type::PTR),
        "memmove" => return memory(Intrinsic::Memmove, Type::PTR),
        "memset" => return memory(Intrinsic::Memset, Type::I32),
        _ => {}
    }
    let (stem, ty) =
        name.strip_suffix('f').map_or((name, Type::DOUBLE), |stem| (stem, Type::FLOAT));
    let (intrinsic, params) = match stem {
        "fmod" => return Some((Action::Binary(BinaryOp::FRem), vec![ty; 2])),
        "fabs" | "sqrt" | "floor" | "ceil" | "trunc" | "rint" | "nearbyint" | "round"
        | "roundeven" => (stem.parse().ok()?, 1),
        "copysign" => (Intrinsic::CopySign, 2),
        "fmin" => (Intrinsic::MinNum, 2),
        "fmax" => (Intrinsic::MaxNum, 2),
        "fma" => (Intrinsic::Fma, 3),
        _ => return None,
    };
    Some((Action::Intrinsic(intrinsic), vec![ty; params]))
}

fn is_unmodelled(name: &str) -> bool {
    static NAMES: std::sync::LazyLock<rustc_hash::FxHashSet<String>> =
        std::sync::LazyLock::new(|| {
            let forms = |stem| ["", "f", "l"].map(|suffix| format!("{stem}{suffix}"));
            let math = UNMODELLED_MATH.split(' ').flat_map(forms);
            math.chain(UNMODELLED.split(' ').map(String::from)).collect()
        });
    NAMES.contains(name)
        || name.starts_with("__")
            && RUNTIME_PREFIXES.split(' ').any(|start| name.starts_with(start))
}
