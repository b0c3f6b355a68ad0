//! Which engine runs a program, and which is believed.

use phidiff_machine::{Checked, EngineKind};

use super::*;

const ONE: &str = "; call: @f()\ndefine i32 @f() { ret i32 1 }";
/// Sets the zero flag on the processor alone, whose code segment's selector unicorn does not share.
const ON_PROCESSOR: &str = "mov eax, cs; cmp eax, 0x33; mov eax, 1";

fn checked(choice: ExecKind, target: Target, program: &str) -> (EngineKind, Verdict) {
    let case = phidiff_ir::parse(ONE).unwrap().case;
    let (reference, code) = (Reference::new(&case, target).unwrap(), assemble(target, program));
    let Checked { engine, verdict } =
        Executor::new(target, choice).unwrap().check(&reference, &code).unwrap();
    (engine, verdict)
}

#[test]
fn auto_takes_the_processor_only_for_what_unicorn_cannot_run() {
    let auto = |program| checked(ExecKind::Auto, X86_64, program);
    assert_eq!(auto("mov eax, 1; ret"), (EngineKind::Unicorn, Verdict::Agrees));
    let negate =
        "mov dword ptr [rsp - 8], -1; lock neg dword ptr [rsp - 8]; mov eax, [rsp - 8]; ret";
    assert_eq!(auto(negate), (EngineKind::Native, Verdict::Agrees));
    let wrong = negate.replace("-1", "-2");
    let (engine, verdict) = auto(&wrong);
    assert_eq!((engine, &*difference(verdict, Aspect::Result).actual), (EngineKind::Native, "2"));
    let refused = (EngineKind::Unicorn, Verdict::Unfit("`neg`".into()));
    assert_eq!(checked(ExecKind::Unicorn, X86_64, negate), refused);
}

#[test]
fn the_processor_overrules_the_emulator() {
    let program = format!("{ON_PROCESSOR}; sete al; ret");
    assert_eq!(checked(ExecKind::Auto, X86_64, &program), (EngineKind::Native, Verdict::Agrees));
    assert!(matches!(checked(ExecKind::Unicorn, X86_64, &program).1, Verdict::EmulatorFault(_)));
}

#[test]
fn the_emulator_never_overrules_the_processor() {
    for (ending, aspect) in [("setne al; ret", Aspect::Result), ("1: je 1b; ret", Aspect::Runaway)]
    {
        let program = format!("{ON_PROCESSOR}; {ending}");
        difference(checked(ExecKind::Native, X86_64, &program).1, aspect);
    }
}

#[test]
fn what_unicorns_x87_hides_is_found_on_the_processor() {
    let copies_nan = "push 0x7f800001; fld dword ptr [esp]; fstp dword ptr [esp]; \
                      pop eax; sub eax, 0x7f800000; ret";
    let underflows = "fstp st(0); fld1; ffree st(0); mov eax, 1; ret";
    for choice in [ExecKind::Auto, ExecKind::Unicorn] {
        for (program, aspect) in [(copies_nan, Aspect::Result), (underflows, Aspect::X87Stack)] {
            let (engine, verdict) = checked(choice, X86_32, program);
            difference(verdict, aspect);
            assert_eq!(engine, EngineKind::Native);
        }
    }
    let sound = checked(ExecKind::Auto, X86_32, "fld1; fstp st(0); mov eax, 1; ret");
    assert_eq!(sound, (EngineKind::Unicorn, Verdict::Agrees));
}

#[test]
fn an_operand_beyond_unicorns_hooks_is_checked_for_alignment_on_the_processor() {
    let load = "lea rcx, [rsp + OFFSET]; xchg rcx, rdx; movaps xmm0, [rdx];";
    let (aligned, misaligned) = (load.replace("OFFSET", "8"), load.replace("OFFSET", "4"));
    let program = format!("{}{misaligned}{0} mov eax, 1; ret", aligned.repeat(600));
    difference(checked(ExecKind::Auto, X86_64, &program).1, Aspect::Fault);
}
