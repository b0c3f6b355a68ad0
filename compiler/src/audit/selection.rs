//! Checks what the selected instructions owe the machine, whatever they compute.

use iced_x86::Mnemonic::{self, Cmpxchg, Cmpxchg8b, Fstp, Xadd};

use super::{Violation, ViolationSet};
use crate::ty::Ty;
use crate::{hir, mir};

pub fn check(source: &hir::Function, function: &mir::Function) -> ViolationSet {
    let instances = |wanted: &'static [Mnemonic]| {
        let is_wanted = |op| matches!(op, mir::Op::X86(code) if wanted.contains(&code.mnemonic()));
        function.insts.iter().filter(move |inst| is_wanted(inst.op))
    };
    let calls = source.insts.iter().filter(|inst| matches!(inst.op, hir::Op::Call { .. }));
    let results = calls.filter_map(|call| call.result).map(|result| source.ty(result));

    let mut found = ViolationSet::new();
    if results.filter(|ty| matches!(ty, Ty::F32 | Ty::F64)).count() != instances(&[Fstp]).count() {
        found |= Violation::UnpoppedResult;
    }
    if instances(&[Xadd, Cmpxchg, Cmpxchg8b]).any(|inst| !inst.lock) {
        found |= Violation::MissingLock;
    }
    found
}
