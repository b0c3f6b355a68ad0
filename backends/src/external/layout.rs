//! Finds out which version's data layout a compiler has, where nobody has said.

use phidiff_ir::{NEWEST_LLVM, OLDEST_LLVM, Target, Type};
use phidiff_machine::Code;

use super::{ExternalCompiler, InputSize, retry};
use crate::subprocess::FinishedRun;

/// The padding between the two marks is what versions differ in. It has no pointer, so all read it.
const PROBE: &str = "@layout = global { i32, i128 } { i32 1515870810, i128 2779096485 }\n";
const MARKS: [[u8; 4]; 2] = [[0x5a; 4], [0xa5; 4]];

/// Whether versions of LLVM differ in this target's layout.
pub fn layout_varies(target: Target) -> bool {
    target.runs() && target.layout(Some(OLDEST_LLVM)) != target.layout(Some(NEWEST_LLVM))
}

/// The newest version of LLVM that has the compiler's layout. `None` if it cannot be found out.
pub fn probe_layout(compiler: &impl ExternalCompiler) -> Option<u32> {
    let (target, size) = (compiler.target(), InputSize { programs: 1, ..InputSize::default() });
    let read = |run: &FinishedRun| Code::from_elf_without_floats(&run.output, target).ok();
    let run = || compiler.run(PROBE, size);
    let finished = retry(compiler.history(), compiler.config(), run, |run| read(run).is_some());
    let offset = read(&finished.ok()?)?.sections.iter().find_map(|section| {
        let [first, second] = MARKS.map(|mark| section.bytes.windows(4).position(|it| it == mark));
        second?.checked_sub(first?)
    })?;
    let fits = |version: &u32| target.layout(Some(*version)).align(Type::int(128)) == offset as u64;
    (OLDEST_LLVM..=NEWEST_LLVM).rev().find(fits)
}
