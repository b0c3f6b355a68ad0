//! Cranelift, in process.

mod flags;
mod object;
mod run_test;
mod standalone;
mod translate;

use std::cell::RefCell;
use std::rc::Rc;

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::TargetIsa;
use cranelift_codegen::{CodegenError, CompiledCode, Context};
use phidiff_ir::{Case, FeatureSet, Module, Target};
use phidiff_machine::{Code, ExecKind};
use phidiff_oracle::Reference;

use self::flags::IsaFlags;
use crate::signature::normalise;
use crate::{
    Attachment, Backend, BackendError, Blame, BlameScope, CompileFailure, CompileFailureKind,
    Compiled, Program, panics, unsupported_feature,
};

const OPTIMISER: &str = "e-graph optimisation";
/// Settings that take one part out of a compilation, the most specific first.
const SWITCHES: [(&str, &str); 4] = [
    ("alias analysis", "enable_alias_analysis=false"),
    (OPTIMISER, "opt_level=none"),
    ("single-pass allocation", "regalloc_algorithm=backtracking"),
    ("backtracking allocation", "regalloc_algorithm=single_pass"),
];

thread_local! {
    /// A context keeps its memory from one function to the next.
    static CONTEXT: RefCell<Option<Context>> = const { RefCell::new(None) };
    static SETTINGS: RefCell<Vec<(Target, String, Rc<IsaFlags>)>> = const { RefCell::new(Vec::new()) };
}

pub struct Cranelift {
    pub target: Target,
    pub exec: ExecKind,
}

/// Why a module gave no code.
enum NoCode {
    Compiler(Box<Compiled>),
    Tool(BackendError),
}

impl Cranelift {
    fn settings(&self, config: &str) -> Result<Rc<IsaFlags>, BackendError> {
        SETTINGS.with_borrow_mut(|known| {
            if let Some(found) = known.iter().find(|one| one.0 == self.target && one.1 == config) {
                return Ok(found.2.clone());
            }
            let settings = Rc::new(IsaFlags::new(self.target, config)?);
            known.push((self.target, config.to_owned(), settings.clone()));
            Ok(settings)
        })
    }

    /// Compiles each function, and hands it to `take` with its name.
    fn each_function(
        &self,
        module: &Module,
        isa: &dyn TargetIsa,
        with_listing: bool,
        mut take: impl FnMut(&str, &CompiledCode) -> Result<(), BackendError>,
    ) -> Result<(), NoCode> {
        let unsupported = |reason| NoCode::Compiler(Compiled::Unsupported(reason).into());
        if let Some(reason) = unsupported_feature(self.features() | flags::IGNORED, module) {
            return Err(unsupported(reason));
        }
        // After a panic the context is not put back, since it may be in any state.
        let mut context = CONTEXT.take().unwrap_or_else(Context::new);
        for (id, body) in module.bodies() {
            let translate = |context: &mut Context| {
                context.clear();
                translate::function(module, id, body, self.target, &mut context.func)
                    .map_err(|what| unsupported(format!("Cranelift has no counterpart of {what}")))
            };
            translate(&mut context)?;
            context.set_disasm(with_listing);
            let compile = || {
                context
                    .compile(isa, &mut ControlPlane::default())
                    .map(drop)
                    .map_err(|error| error.inner)
            };
            let error = match panics::catch(compile) {
                Ok(Ok(())) => {
                    let compiled = context.compiled_code().expect("it compiled");
                    take(&module.functions[id].name, compiled).map_err(NoCode::Tool)?;
                    continue;
                }
                Ok(Err(error)) => Ok(error),
                Err(crash) => Err(crash),
            };
            // Cranelift is not to blame for what it makes of an invalid function.
            let mut fresh = Context::new();
            translate(&mut fresh)?;
            fresh.verify(isa).map_err(|errors| {
                NoCode::Tool(BackendError(format!("phidiff made invalid CLIF: {errors}")))
            })?;
            let result = error.map_or_else(Compiled::Failed, |error| rejection(error, &fresh.func));
            return Err(NoCode::Compiler(result.into()));
        }
        CONTEXT.set(Some(context));
        Ok(())
    }

    fn compile_one(&self, module: &Module, config: &str) -> Result<Compiled, BackendError> {
        let mut code = Code::default();
        let add = |name: &str, compiled: &CompiledCode| {
            object::add_function(&mut code, name, compiled, self.target)
        };
        match self.each_function(module, &*self.settings(config)?.isa, false, add) {
            Ok(()) => Ok(Compiled::Code { code, verifier_error: None }),
            Err(NoCode::Compiler(result)) => Ok(*result),
            Err(NoCode::Tool(error)) => Err(error),
        }
    }
}

fn rejection(error: CodegenError, input: &Function) -> Compiled {
    let (kind, pass, output) = match error {
        CodegenError::Verifier(errors) => {
            (CompileFailureKind::Verifier, "verifier", errors.to_string())
        }
        CodegenError::Regalloc(errors) => {
            (CompileFailureKind::Verifier, "register allocation", format!("{errors:?}"))
        }
        CodegenError::Unsupported(what) => return unlowered(what, input),
        limit => return Compiled::Unsupported(limit.to_string()),
    };
    let signature = normalise(output.lines().next().unwrap_or_default());
    Compiled::Failed(CompileFailure { kind, pass: Some(pass.to_owned()), signature, output })
}

/// An instruction that has no lowering is a missing feature, unless Cranelift made it itself.
fn unlowered(output: String, input: &Function) -> Compiled {
    // The message quotes it: "inst = `v3 = smin.i128 v1, v2`".
    let instruction = output.split('`').nth(1).and_then(|text| text.split(" = ").nth(1));
    let made = instruction.and_then(|text| text.split(' ').next()?.split_once('.'));
    let is_given = |(opcode, ty): &(&str, &str)| {
        let mut insts = input.layout.blocks().flat_map(|block| input.layout.block_insts(block));
        insts.any(|inst| {
            input.dfg.insts[inst].opcode().to_string() == *opcode
                && input.dfg.ctrl_typevar(inst).to_string() == *ty
        })
    };
    match made.filter(|made| !is_given(made)) {
        Some((_, ty)) => Compiled::Failed(CompileFailure {
            kind: CompileFailureKind::Crash,
            pass: Some(OPTIMISER.to_owned()),
            signature: format!("the optimiser makes an instruction on {ty} that has no lowering"),
            output,
        }),
        None => Compiled::Unsupported(normalise(&output)),
    }
}

impl Backend for Cranelift {
    fn describe(&self) -> String {
        format!("Cranelift {}", cranelift_codegen::VERSION)
    }

    fn target(&self) -> Target {
        self.target
    }

    fn features(&self) -> FeatureSet {
        flags::features(self.target)
    }

    fn default_configs(&self) -> Vec<String> {
        flags::default_configs(self.target, self.exec)
    }

    fn compile(&self, programs: &[Program], config: &str) -> Result<Vec<Compiled>, BackendError> {
        programs.iter().map(|program| self.compile_one(program.module, config)).collect()
    }

    /// No setting of Cranelift reaches outside the compilation.
    fn is_harmless(&self, config: &str) -> bool {
        self.settings(config).is_ok()
    }

    fn blame(
        &self,
        program: Program,
        config: &str,
        is_wrong: &mut dyn FnMut(&Code) -> bool,
    ) -> Result<Option<Blame>, BackendError> {
        for (pass, switch) in SWITCHES {
            if let Compiled::Code { code, .. } =
                self.compile_one(program.module, &format!("{config} {switch}"))?
                && !is_wrong(&code)
            {
                return Ok(Some(Blame {
                    pass: pass.into(),
                    workaround: Some(switch.into()),
                    scope: BlameScope::Stage,
                }));
            }
        }
        Ok(Some(Blame { pass: "lowering".into(), workaround: None, scope: BlameScope::Stage }))
    }

    fn assembly(&self, program: Program, config: &str) -> Option<String> {
        let mut listing = String::new();
        let add = |name: &str, compiled: &CompiledCode| {
            listing += &format!("{name}:\n{}", compiled.vcode.as_deref().unwrap_or_default());
            Ok(())
        };
        self.each_function(program.module, &*self.settings(config).ok()?.isa, true, add).ok()?;
        Some(listing)
    }

    fn reproducer(&self, case: &Case, reference: &Reference, config: &str) -> Vec<Attachment> {
        let contents = self
            .settings(config)
            .ok()
            .and_then(|settings| run_test::text(case, reference, &settings));
        contents
            .map(|contents| Attachment { name: "repro.clif".to_owned(), contents })
            .into_iter()
            .collect()
    }
}
