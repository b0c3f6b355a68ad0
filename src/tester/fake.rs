//! A compiler whose bugs a test chooses, for testing reduction and deduplication.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use phidiff_backends::{
    Backend, BackendError, BackendSpec, Blame, BlameScope, CompileFailure, CompileFailureKind,
    Compiled, Program,
};
use phidiff_ir::{BinaryOp, Case, FeatureSet, Module, Op, Target};
use phidiff_machine::Code;
use phidiff_oracle::Reference;

use super::{Failure, Tester};

pub const CONFIG: &str = "-O2";

#[derive(Clone, Copy)]
pub enum FakeBug {
    /// Swaps this operation's operands, and nothing turns that off.
    Swaps(BinaryOp),
    /// The same in the named pass, which `-disable-NAME` turns off.
    SwapsInPass(BinaryOp, &'static str),
    /// Crashes on a program that has all these instructions, and names them in its message.
    Crashes(&'static [&'static str]),
    /// Hangs on a program that has this instruction.
    Hangs(&'static str),
    /// Is given up on for such a program, but would have finished.
    IsSlow(&'static str),
}

pub struct FakeCompiler {
    bugs: Vec<FakeBug>,
    batch_size: usize,
    code_generator: Box<dyn Backend>,
    failures: Arc<AtomicUsize>,
}

impl FakeCompiler {
    pub fn new(bugs: &[FakeBug]) -> Self {
        let code_generator = BackendSpec::default().open().unwrap();
        Self { bugs: bugs.to_vec(), batch_size: 1, code_generator, failures: Arc::default() }
    }

    /// Takes programs in batches, as an external compiler does.
    pub fn batching(self) -> Self {
        Self { batch_size: 16, ..self }
    }

    /// Counts the programs on which it crashes or hangs.
    pub fn failure_counter(&self) -> Arc<AtomicUsize> {
        self.failures.clone()
    }

    pub fn tester(self) -> Tester {
        Tester::new(BackendSpec::default(), Box::new(self))
    }

    fn compile_one(&self, program: Program, config: &str) -> Result<Compiled, BackendError> {
        let mut module = program.module.clone();
        let has = |mnemonic: &&str| count(program.module, mnemonic) > 0;
        let failed = |kind, signature: String| {
            self.failures.fetch_add(1, Relaxed);
            let output = signature.clone();
            Ok(Compiled::Failed(CompileFailure { kind, pass: None, signature, output }))
        };
        for bug in &self.bugs {
            match *bug {
                FakeBug::Swaps(op) => swap_operands(&mut module, op),
                FakeBug::SwapsInPass(op, pass) => {
                    if !config.contains(&format!("-disable-{pass}")) {
                        swap_operands(&mut module, op);
                    }
                }
                FakeBug::Crashes(needed) => {
                    if needed.iter().all(has) {
                        return failed(CompileFailureKind::Crash, needed.join(" with "));
                    }
                }
                FakeBug::Hangs(needed) | FakeBug::IsSlow(needed) => {
                    if has(&needed) {
                        return failed(CompileFailureKind::Hang, "out of time".to_owned());
                    }
                }
            }
        }
        Ok(self.code_generator.compile(&[(&module).into()], CONFIG)?.remove(0))
    }
}

impl Backend for FakeCompiler {
    fn describe(&self) -> String {
        "fake compiler".to_owned()
    }

    fn target(&self) -> Target {
        self.code_generator.target()
    }

    fn features(&self) -> FeatureSet {
        self.code_generator.features()
    }

    fn default_configs(&self) -> Vec<String> {
        vec![CONFIG.to_owned()]
    }

    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError> {
        programs.iter().map(|program| self.compile_one(*program, config)).collect()
    }

    fn batch_size(&self) -> usize {
        self.batch_size
    }

    fn confirms_hang(&self, _: Program, _: &str) -> Result<bool, BackendError> {
        Ok(self.bugs.iter().any(|bug| matches!(bug, FakeBug::Hangs(_))))
    }

    fn blame(
        &self,
        program: Program,
        config: &str,
        is_wrong: &mut dyn FnMut(&Code) -> bool,
    ) -> Result<Option<Blame>, BackendError> {
        for bug in &self.bugs {
            let FakeBug::SwapsInPass(_, pass) = bug else { continue };
            let flag = format!("-disable-{pass}");
            if let Compiled::Code { code, .. } =
                self.compile_one(program, &format!("{config} {flag}"))?
                && !is_wrong(&code)
            {
                let (pass, workaround) = (pass.to_string(), Some(flag));
                return Ok(Some(Blame { pass, workaround, scope: BlameScope::Pass }));
            }
        }
        Ok(None)
    }
}

fn swap_operands(module: &mut Module, wanted: BinaryOp) {
    let bodies = module.functions.values_mut().filter_map(|function| function.body.as_mut());
    let blocks = bodies.flat_map(|body| body.blocks.values_mut());
    for inst in blocks.flat_map(|block| &mut block.insts) {
        if let Op::Binary { op, lhs, rhs } = &mut inst.op
            && *op == wanted
        {
            std::mem::swap(lhs, rhs);
        }
    }
}

/// How many instructions of the module have this mnemonic.
pub fn count(module: &Module, mnemonic: &str) -> usize {
    let blocks = module.bodies().flat_map(|(_, body)| body.blocks.values());
    blocks.flat_map(|block| &block.insts).filter(|inst| inst.op.mnemonic() == mnemonic).count()
}

pub fn parse(text: &str) -> Case {
    let parsed = phidiff_ir::parse(text).unwrap();
    assert!(parsed.skipped.is_empty(), "{}", parsed.skipped[0].diagnostic);
    parsed.case
}

pub fn failures(tester: &Tester, case: &Case) -> Vec<Failure> {
    let reference = Reference::new(case, tester.target()).unwrap();
    let outcomes = tester.test(&[(&reference).into()], CONFIG).unwrap();
    Failure::all(&[CONFIG.to_owned()], &outcomes)
}

/// The first generated cases of a seed that fail.
pub fn failing_cases(tester: &Tester, seed: u64, wanted: usize) -> Vec<Case> {
    let settings = tester.generator_settings(tester.backend().features());
    let cases = (0..1000).map(|number| phidiff_generator::seeded(&settings, seed, number));
    let failing = cases.filter(|case| !failures(tester, case).is_empty());
    let failing: Vec<_> = failing.take(wanted).collect();
    assert_eq!(failing.len(), wanted);
    failing
}
