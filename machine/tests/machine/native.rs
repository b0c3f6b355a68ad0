//! What only the native executor does.

use super::*;

const ONE: &str = "; call: @f()\ndefine i32 @f() { ret i32 1 }";

fn natively(target: Target, program: &str) -> Verdict {
    check_on(ExecKind::Native, target, ONE, &assemble(target, program)).unwrap()
}

#[test]
fn code_can_make_no_system_call() {
    let exits = [
        (X86_64, "mov eax, 231; xor edi, edi; syscall"),
        (X86_64, "mov eax, 1; int 0x80"),
        (X86_32, "mov eax, 1; int 0x80"),
    ];
    for (target, program) in exits {
        assert_eq!(difference(natively(target, program), Aspect::Fault).actual, "a system call");
    }
}

#[test]
fn code_cannot_change_itself_or_exhaust_the_worker() {
    difference(natively(X86_64, "mov byte ptr [rip], 0; ret"), Aspect::Fault);
    difference(natively(X86_32, "sub esp, 0x400000; call f"), Aspect::Fault);
    difference(natively(X86_64, "push rax; 1: call fmod; jmp 1b"), Aspect::Runaway);
}

#[test]
fn wide_vectors_are_tested_where_the_processor_has_them() {
    let program = |shift| {
        format!("vpcmpeqd ymm1, ymm1, ymm1; vpsrld ymm0, ymm1, {shift}; vmovd eax, xmm0; ret")
    };
    let (right, wrong) = (natively(X86_64, &program(31)), natively(X86_64, &program(30)));
    if is_x86_feature_detected!("avx2") {
        assert_eq!(right, Verdict::Agrees);
        difference(wrong, Aspect::Result);
    } else {
        assert!(matches!((right, wrong), (Verdict::Unfit(_), Verdict::Unfit(_))));
    }
}

#[test]
fn only_x86_runs_natively() {
    assert!(matches!(Executor::new(Aarch64, ExecKind::Native), Err(ExecError::NotNative)));
}

#[test]
fn a_killed_worker_is_replaced_and_none_is_left() {
    let children = || std::fs::read_to_string("/proc/thread-self/children").unwrap();
    let case = phidiff_ir::parse(ONE).unwrap().case;
    let reference = Reference::new(&case, X86_32).unwrap();
    let code = assemble(X86_32, "mov eax, 1; ret");
    let mut executor = Executor::new(X86_32, ExecKind::Native).unwrap();
    let worker = rustix::process::Pid::from_raw(children().trim().parse().unwrap()).unwrap();
    rustix::process::kill_process(worker, rustix::process::Signal::KILL).unwrap();
    assert_eq!(executor.check(&reference, &code).unwrap().verdict, Verdict::Agrees);
    drop(executor);
    assert_eq!(children(), "");
}

#[test]
fn a_worker_makes_room_for_large_globals() {
    let text = "
        ; call: @f()
        @g = global [5000000 x i8] zeroinitializer
        define void @f() {
          store i8 1, ptr getelementptr (i8, ptr @g, i64 4999999)
          ret void
        }";
    assert_agrees(X86_64, SECTIONS, text);
    difference(check_altered(X86_64, text, "i8 1", "i8 2"), Aspect::Memory);
}
