//! Objects link with the C compiler's, and run.

use std::process::Command;

use super::*;

const LIBRARY: &str = r#"
@primes = internal constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]
@third = global ptr getelementptr (i32, ptr @primes, i32 2)
declare double @scale(double, i8 signext)

define internal i64 @share(i64 %total, i32 %kind) {
  switch i32 %kind, label %none [ i32 0, label %all  i32 1, label %part
                                  i32 2, label %all  i32 3, label %part ]
all:
  ret i64 %total
part:
  %cell = load ptr, ptr @third
  %prime = load i32, ptr %cell
  %divisor = zext i32 %prime to i64
  %quotient = sdiv i64 %total, %divisor
  ret i64 %quotient
none:
  ret i64 0
}

define double @entry(i64 %total, i32 %kind) {
  %shared = call i64 @share(i64 %total, i32 %kind)
  %real = uitofp i64 %shared to double
  %more = fadd double %real, 0.5
  %scaled = call double @scale(double %more, i8 signext -2)
  ret double %scaled
}"#;

const DRIVER: &str = r#"
#include <stdio.h>
double entry(long long, int);
double scale(double value, signed char factor) { return value * factor; }
int main(void) { for (int kind = 2; kind < 5; kind++) printf("%.0f ", entry(50000000000LL, kind)); }
"#;

#[test]
fn every_pipeline_links_with_gcc_and_runs() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::write(path("driver.c"), DRIVER).unwrap();
    for flags in Options::PIPELINES {
        let object = compile(&module(LIBRARY), &options(flags)).unwrap();
        std::fs::write(path("library.o"), object.to_elf()).unwrap();
        let mut gcc = Command::new("gcc");
        let linked =
            gcc.args(["-m32", "driver.c", "library.o"]).current_dir(&folder).output().unwrap();
        assert!(linked.status.success(), "{}", String::from_utf8_lossy(&linked.stderr));
        let printed = Command::new(path("a.out")).output().unwrap().stdout;
        assert_eq!(String::from_utf8_lossy(&printed), "-100000000001 -20000000001 -1 ", "{flags}");
    }
}
