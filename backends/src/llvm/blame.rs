//! Finds the pass that makes wrong code, with `-opt-bisect-limit`.

use std::sync::LazyLock;

use phidiff_machine::Code;
use regex::Regex;

use super::LlcInvocation;
use crate::external::{self, ExternalCompiler};
use crate::{BackendError, Blame, BlameScope, Compiled, Program};

static BISECT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"BISECT: running pass \(\d+\) (.+?) on (?:function|module|loop|basic)")
        .expect("valid")
});

const SELECTION_DAG: &str = "SelectionDAG";
const PLAIN_SELECTOR: &str = "-global-isel=0 -fast-isel=0";
/// The first version in which `-opt-disable` switches off any optional pass by name.
const OPT_DISABLE: u32 = 22;

/// Common passes: today's name, that of older versions, and the option that switches it off.
const SWITCHES: &[(&str, &str, &str)] = &[
    ("early-tailduplication", "Early Tail Duplication", "-disable-early-taildup"),
    ("tailduplication", "Tail Duplication", "-disable-tail-duplicate"),
    ("codegenprepare", "CodeGen Prepare", "-disable-cgp"),
    ("Loop Strength Reduction", "Loop Strength Reduction", "-disable-lsr"),
    ("consthoist", "Constant Hoisting", "-disable-constant-hoisting"),
    ("type-promotion", "Type Promotion", "-disable-type-promotion"),
    ("early-ifcvt", "Early If-Conversion", "-disable-early-ifcvt"),
    ("early-machinelicm", "Early Machine Loop Invariant Code Motion", "-disable-machine-licm"),
    ("machinelicm", "Machine Loop Invariant Code Motion", "-disable-postra-machine-licm"),
    ("machine-cse", "Machine Common Subexpression Elimination", "-disable-machine-cse"),
    ("machine-sink", "Machine code sinking", "-disable-machine-sink"),
    ("peephole-opt", "Peephole Optimizations", "-disable-peephole"),
    ("machine-scheduler", "Machine Instruction Scheduler", "-enable-misched=0"),
    ("stack-slot-coloring", "Stack Slot Coloring", "-disable-ssc"),
    ("machine-cp", "Machine Copy Propagation Pass", "-disable-copyprop"),
    ("branch-folder", "Control Flow Optimizer", "-disable-branch-fold"),
    ("block-placement", "Branch Probability Basic Block Placement", "-disable-block-placement"),
];

pub fn blame(
    llc: &LlcInvocation,
    program: Program,
    is_wrong: &mut dyn FnMut(&Code) -> bool,
) -> Result<Blame, BackendError> {
    // A variant that crashes says nothing either way.
    let mut verdict = |more: &str| -> Result<Option<bool>, BackendError> {
        Ok(match external::compile(&llc.with(more), &[program], |_| None)?.pop() {
            Some(Compiled::Code { code, .. }) => Some(is_wrong(&code)),
            _ => None,
        })
    };
    let passes = if llc.flags.optimises() { optional_passes(llc, program)? } else { Vec::new() };
    let limit = |passes: usize| format!("-opt-bisect-limit={passes}");
    let mut blame = selector(llc);
    if !passes.is_empty() && verdict(&limit(0))? == Some(false) {
        let (mut right, mut wrong) = (0, passes.len());
        while wrong - right > 1 {
            let middle = right.midpoint(wrong);
            *(if verdict(&limit(middle))? == Some(true) { &mut wrong } else { &mut right }) =
                middle;
        }
        // Skipping the selector only makes it select as at -O0.
        let pass = &passes[wrong - 1];
        if !pass.ends_with("-isel") && !pass.contains("Instruction Selection") {
            blame = optional_pass(pass, llc.dialect());
        }
    }
    if let Some(workaround) = &blame.workaround
        && verdict(workaround)? != Some(false)
    {
        // What another selector gets wrong too is the fault of the one that all fall back on.
        let pass = if workaround == PLAIN_SELECTOR { SELECTION_DAG.into() } else { blame.pass };
        blame = Blame { pass, workaround: None, scope: BlameScope::Stage };
    }
    Ok(blame)
}

fn optional_passes(llc: &LlcInvocation, program: Program) -> Result<Vec<String>, BackendError> {
    let finished = llc.with("-opt-bisect-limit=-1").run_on(program.module)?;
    Ok(BISECT.captures_iter(&finished.messages).map(|found| found[1].to_owned()).collect())
}

fn optional_pass(name: &str, version: u32) -> Blame {
    match SWITCHES.iter().find(|(today, older, _)| name == *today || name == *older) {
        Some((pass, _, switch)) => Blame {
            pass: (*pass).into(),
            workaround: Some((*switch).into()),
            scope: BlameScope::Pass,
        },
        None => {
            let has_switch = version >= OPT_DISABLE && !name.contains(' ');
            Blame {
                pass: name.into(),
                workaround: has_switch.then(|| format!("-opt-disable={name}")),
                scope: BlameScope::Pass,
            }
        }
    }
}

/// Where no optional pass is at fault, instruction selection nearly always is.
fn selector(llc: &LlcInvocation) -> Blame {
    let (flags, target) = (&llc.flags, llc.llvm.record());
    let fast = flags.switch("fast-isel");
    let global_by_default = target.global_isel_at_o0 && !flags.optimises() && fast != Some(true);
    let (pass, workaround) = if flags.switch("global-isel").unwrap_or(global_by_default) {
        ("GlobalISel", Some(PLAIN_SELECTOR))
    } else if target.has_fast_isel && fast.unwrap_or(!flags.optimises()) {
        ("FastISel", Some(PLAIN_SELECTOR))
    } else {
        (SELECTION_DAG, None)
    };
    Blame { pass: pass.into(), workaround: workaround.map(str::to_owned), scope: BlameScope::Stage }
}
