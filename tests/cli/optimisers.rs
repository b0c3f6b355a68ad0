//! An optimiser may do what a back end may not, and is still held to what others can see.

use crate::llvm::real_llc;
use crate::support::*;

/// A sandbox whose compiler is `sed -E edit`, then `opt` with these passes if any, then `llc`.
fn compiler(edit: &str, passes: &str) -> Sandbox {
    let (sandbox, llc) = (Sandbox::new(), real_llc());
    let opt = match passes {
        "" => "cat".to_owned(),
        _ => format!("{} -mtriple=x86_64-linux-gnu -passes='{passes}'", llc.replace("llc", "opt")),
    };
    let flags = "-mtriple=x86_64-linux-gnu -function-sections -data-sections -filetype=obj";
    sandbox.write("compile.sh", format!("sed -E '{edit}' | {opt} | {llc} {flags}"));
    let settings =
        "backend = 'command'\n[command]\nargs = ['sh', 'compile.sh']\nfeatures = ['all']";
    sandbox.write("phidiff.toml", settings);
    sandbox
}

fn check(edit: &str, passes: &str, text: &str) -> Ran {
    let sandbox = compiler(edit, passes);
    sandbox.write("case.ll", text);
    sandbox.run("check case.ll")
}

const O2: &str = "default<O2>";

/// `@flag` becomes one bit, `@pair` two globals, and `@log` nothing.
const INTERNAL_GLOBALS: &str = "
; call: @f(i8 5)
@flag = internal global i8 0, align 4
@pair = internal global [2 x i8] [i8 1, i8 2]
@log = internal global i8 0
declare void @out(double)
define i8 @f(i8 %x) {
  %flag = load i8, ptr @flag
  store i8 7, ptr @flag
  %first = load i8, ptr @pair
  %second = load i8, ptr getelementptr (i8, ptr @pair, i64 1)
  store i8 %x, ptr @pair
  store i8 %first, ptr getelementptr (i8, ptr @pair, i64 1)
  store i8 %x, ptr @log
  call void @out(double 0.1)
  %sum = add i8 %flag, %second
  ret i8 %sum
}";

#[test]
fn internal_globals_are_the_optimisers_to_reshape() {
    check("", O2, INTERNAL_GLOBALS).exits(0).says("1 compared");
    check("s/= add /= sub /", O2, INTERNAL_GLOBALS).exits(1).says("the result");
}

#[test]
fn a_back_end_is_still_held_to_its_internal_globals() {
    check("s/store i8 7,/store i8 1,/", "", INTERNAL_GLOBALS).exits(1).says("got 0x01");
}

#[test]
fn an_internal_global_that_escapes_is_compared() {
    let text = "; call: @f()\n@g = internal global i8 0\n\
                define ptr @f() {\n store i8 7, ptr @g\n ret ptr @g\n}";
    check("s/store i8 7,/store i8 1,/", O2, text).exits(1).says("got 0x01");
}

#[test]
fn constants_may_be_merged() {
    let text = "
        ; call: @f(i64 1, i64 2)
        @a = internal constant [3 x i32] [i32 1, i32 20, i32 300]
        @b = internal constant [3 x i32] [i32 1, i32 20, i32 300]
        define i32 @f(i64 %i, i64 %j) {
          %p = getelementptr i32, ptr @a, i64 %i
          %q = getelementptr i32, ptr @b, i64 %j
          %x = load i32, ptr %p
          %y = load i32, ptr %q
          %sum = add i32 %x, %y
          ret i32 %sum
        }";
    check("", O2, text).exits(0).says("1 compared");
    check("s/= add /= sub /", O2, text).exits(1).says("the result");
}

#[test]
fn an_internal_function_may_lose_a_parameter() {
    let text = "
        define internal i32 @helper(i32 %unused, i32 %x) noinline { %y = mul i32 %x, %x ret i32 %y }
        define i32 @f(i32 %x) { %y = call i32 @helper(i32 1, i32 %x) ret i32 %y }";
    for passes in [O2, "deadargelim"] {
        check("", passes, text).exits(0).says("may change the internal @helper").says("1 compared");
    }
}

#[test]
fn any_one_pass_may_change_an_internal_function() {
    let text = "
        define internal i32 @next(i32 %x) noinline { %y = add i32 %x, 1 ret i32 %y }
        define i32 @f() { %x = call i32 @next(i32 4) ret i32 %x }";
    check("", "ipsccp", text).exits(0).says("may change the internal @next");
    check("s/add i32 %x, 1/add i32 %x, 2/", "", text).exits(1).says("@next: compared, and FAILS");
}

#[test]
fn fences_merge_only_across_what_has_no_effect() {
    let fenced = |between: &str| {
        format!(
            "; call: @f()\n@g = global i32 0\n@own = internal global i32 0\n\
             define void @f() {{\n fence seq_cst\n {between}\n fence seq_cst\n ret void\n}}"
        )
    };
    let dead_load = fenced("%v = load i32, ptr @g");
    let idle_store = fenced("%v = load i32, ptr @g\n store i32 %v, ptr @g");
    let unseen_store = fenced("store atomic i32 1, ptr @own seq_cst, align 4");
    for text in [&dead_load, &idle_store, &unseen_store] {
        check("", O2, text).exits(0).says("1 compared");
    }
    check("", "instcombine", &dead_load).exits(0).says("1 compared");
    let drops_a_fence = "/store i32 1, ptr @[a-z0-9.]+$/{n;/fence/d}";
    for passes in [O2, ""] {
        check(drops_a_fence, passes, &fenced("store i32 1, ptr @g")).exits(1).says("barriers");
    }
}

#[test]
fn generated_cases_pass_through_an_optimiser() {
    let line = "fuzz --seed 1 --cases 16 --no-reduce --json";
    assert_eq!(compiler("", O2).run(line).exits(0).json()["compared"], 16);
}
