//! Holds code to the alignment that its globals are promised, and no more.
//!
//! A case's own addresses are multiples of 64. They are fixed before any compiler runs, stated
//! results may depend on them, and they leave a compiler free to raise the alignment of a global that
//! it defines. But they hide code that counts on more than it may. So code that has agreed is
//! interpreted, linked and run a second time, with each global at an odd multiple of what a linker
//! owes it: what the object asks for if it defines the global, and else what the IR states. A call
//! that claims more alignment than that is inconclusive there, and is left out.
//!
//! In that run, constants also lie on read-only pages, where even a store of the same value faults.

use phidiff_ir::{GlobalId, Linkage, Module, Op, SecondaryMap};
use phidiff_oracle::{GLOBAL_ALIGN, Interpreter, MemoryMap, Reference};

use super::memory::MAX_PROTECTED;
use super::{Checked, EngineKind, ExecError, Executor};
use crate::address_space::PAGE;
use crate::loader::{self, LoadError};
use crate::targets::FixupError;
use crate::{Aspect, Code, Difference, Verdict};

type Alignments = SecondaryMap<GlobalId, Option<u64>>;

impl Executor {
    /// A difference in code that `engine` has found to agree with `reference`.
    pub(super) fn check_global_alignment(
        &mut self,
        reference: &Reference,
        code: &Code,
        engine: EngineKind,
    ) -> Result<Option<Checked>, ExecError> {
        let Some((call, ..)) = reference.conclusive().next() else { return Ok(None) };
        let found = |place, expected, actual| {
            let aspect = Aspect::GlobalAlignment;
            let difference = Difference { call, aspect, place, expected, actual };
            Ok(Some(Checked { engine, verdict: Verdict::Differs(Box::new(difference)) }))
        };
        let asked = loader::alignments(reference, code);
        // LLVM's versions differ on the alignment of wide integers, and the first asks for least.
        let layout = reference.target.layout(Some(0));
        let movable = reference.movable_globals.as_deref().unwrap_or_default();
        let globals = reference.case.module.globals.iter();
        for (id, global) in globals.filter(|(id, _)| !movable.contains(id)) {
            let least = global.align.map_or_else(|| layout.align(global.ty), u64::from);
            if let Some(align) = asked[id].filter(|align| *align < least) {
                let place = format!("the alignment of @{} in the object", global.name);
                return found(place, format!("at least {least}"), align.to_string());
            }
        }
        let map = moved_map(reference, &asked, self.sample.is_thorough(reference.case));
        let Some(moved) = map.and_then(|it| reinterpret(reference, it)) else {
            return Ok(None);
        };
        const WHEN: &str = "when each global has no more than its stated alignment";
        match self.check_as_placed(&moved, code) {
            Ok(Checked { engine, verdict: Verdict::Differs(mut difference) }) => {
                if difference.aspect != Aspect::ConstantWrite {
                    difference.aspect = Aspect::GlobalAlignment;
                    difference.place = format!("{}, {WHEN}", difference.place);
                }
                Ok(Some(Checked { engine, verdict: Verdict::Differs(difference) }))
            }
            // A scaled offset cannot hold the low bits of a misaligned address.
            Err(ExecError::Load(error @ LoadError::Relocation { .. })) => {
                found(format!("linking, {WHEN}"), "no error".to_owned(), format!("that {error}"))
            }
            other => other.map(|_| None),
        }
    }
}

/// The difference, if linking failed because a section asks for too little alignment.
pub(super) fn unlinkable(reference: &Reference, error: ExecError) -> Result<Verdict, ExecError> {
    match (&error, reference.conclusive().next()) {
        (
            ExecError::Load(LoadError::Relocation { problem: FixupError::Misaligned, .. }),
            Some((call, ..)),
        ) => Ok(Verdict::Differs(Box::new(Difference {
            call,
            aspect: Aspect::GlobalAlignment,
            place: "linking, when each section has no more than its stated alignment".to_owned(),
            expected: "no error".to_owned(),
            actual: format!("that {error}"),
        }))),
        _ => Err(error),
    }
}

/// `None` if every global is promised as much as it has, as in a generated case, and no user's constant
/// is to be protected.
fn moved_map(reference: &Reference, asked: &Alignments, is_thorough: bool) -> Option<MemoryMap> {
    let module = &reference.case.module;
    let owed = |id: GlobalId| {
        let global = &module.globals[id];
        let stated = || {
            let layout = reference.case.module.layout(reference.target);
            global.align.map_or_else(|| layout.align(global.ty), u64::from)
        };
        asked[id].unwrap_or_else(|| match global.linkage {
            Linkage::External => stated(),
            // The code may hold it without a name, at any alignment.
            Linkage::Internal => stated().max(GLOBAL_ALIGN),
        })
    };
    let constants = constants_to_protect(module);
    let is_wanted = module.globals.keys().any(|id| owed(id) < GLOBAL_ALIGN)
        || is_thorough && !constants.is_empty();
    is_wanted.then(|| reference.map.barely_aligned(owed, constants, PAGE))?
}

/// None if the module has an atomic load, which may become a compare-and-swap.
fn constants_to_protect(module: &Module) -> Vec<GlobalId> {
    let constants = module.globals.keys().filter(|id| module.globals[*id].read_only);
    let constants: Vec<_> = constants.take(MAX_PROTECTED).collect();
    let mut insts = module.bodies().flat_map(|(_, body)| body.insts());
    let is_safe = constants.is_empty()
        || !insts.any(|inst| matches!(inst.op, Op::Load { ordering: Some(_), .. }));
    if is_safe { constants } else { Vec::new() }
}

/// The reference for other addresses, without the rival.
fn reinterpret<'a>(first: &Reference<'a>, map: MemoryMap) -> Option<Reference<'a>> {
    let case = first.case;
    let mut interpreter = Interpreter::with_map(&case.module, first.target, map).ok()?;
    interpreter.set_noise(case.noise);
    let runs = case.calls.iter().zip(&first.runs).map(|(call, run)| {
        // Addresses may steer a loop, which should then not run for much longer.
        interpreter.set_step_limit(4 * run.as_ref().map_err(Clone::clone)?.steps + 1000);
        interpreter.run(call)
    });
    let runs = runs.collect();
    let moved = Reference::from_runs(case, interpreter.setting(), runs);
    if first.movable_globals.is_some() { moved.for_optimiser().ok() } else { Some(moved) }
}
