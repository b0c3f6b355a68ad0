//! A compiler written in Rust becomes a whole `phidiff` command by implementing [`Backend`].
//!
//! This one hands its work to the built-in back end, but first rewrites `x - y` as `y - x` when
//! `-Oreckless` is given. Try `cargo run --example custom_backend -- fuzz --cases 200`.

use std::process::ExitCode;

use phidiff::backends::{Backend, BackendError, BackendSpec, Compiled, Program};
use phidiff::ir::{BinaryOp, FeatureSet, Module, Op, Target};

const CAREFUL: &str = "-Ocareful";
const RECKLESS: &str = "-Oreckless";

struct Toy {
    code_generator: Box<dyn Backend>,
}

impl Backend for Toy {
    fn describe(&self) -> String {
        "toy compiler 1.0".to_owned()
    }

    fn target(&self) -> Target {
        Target::X86_32
    }

    fn features(&self) -> FeatureSet {
        self.code_generator.features()
    }

    fn default_configs(&self) -> Vec<String> {
        vec![CAREFUL.to_owned(), RECKLESS.to_owned()]
    }

    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError> {
        let mut modules: Vec<Module> = programs.iter().map(|one| one.module.clone()).collect();
        match config {
            CAREFUL => {}
            RECKLESS => modules.iter_mut().for_each(commute_subtractions),
            _ => return Err(BackendError(format!("the toy compiler has no option `{config}`"))),
        }
        // A real compiler fills in `oracle::Code` itself, or reads an object with `Code::from_elf`.
        let programs: Vec<Program> = modules.iter().map(Program::from).collect();
        self.code_generator.compile(&programs, "-O2")
    }
}

fn commute_subtractions(module: &mut Module) {
    let bodies = module.functions.values_mut().filter_map(|function| function.body.as_mut());
    for inst in bodies.flat_map(|body| body.blocks.values_mut()).flat_map(|block| &mut block.insts)
    {
        if let Op::Binary { op: BinaryOp::Sub, lhs, rhs } = &mut inst.op {
            std::mem::swap(lhs, rhs);
        }
    }
}

fn main() -> ExitCode {
    phidiff::main_with(|_| Ok(Box::new(Toy { code_generator: BackendSpec::default().open()? })))
}
