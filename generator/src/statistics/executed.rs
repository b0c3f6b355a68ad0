//! What one case executed.

use std::cell::LazyCell;

use phidiff_ir::{
    Block, BlockId, Body, Cfg, Dominators, Feature, FeatureSet, FuncId, Scalar, Terminator, Type,
};
use phidiff_oracle::Reference;

/// A shape of the graph that a run went through.
#[derive(enumset::EnumSetType, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Shape {
    Any,
    SingleBlock,
    SeveralFunctions,
    CriticalEdge,
    MultiEdge,
    SwitchCase,
    SwitchDefault,
    EarlyReturn,
    BackEdge,
    SelfLoop,
    /// A back edge to a block that does not dominate its source.
    IrreducibleBackEdge,
}

type Shapes = enumset::EnumSet<Shape>;

#[derive(Default)]
pub struct Executed {
    pub features: FeatureSet,
    pub shapes: Shapes,
    pub opcodes: Vec<&'static str>,
    pub types: Vec<&'static str>,
}

impl Executed {
    pub fn of(reference: &Reference) -> Self {
        let mut executed = Self { shapes: Shape::Any.into(), ..Self::default() };
        let module = &reference.case.module;
        module
            .bodies()
            .for_each(|(function, body)| executed.add_function(reference, function, body));
        if module.bodies().count() > 1 {
            executed.shapes |= Shape::SeveralFunctions;
        }
        if reference.conclusive().any(|(_, _, run)| !run.rival_runs.is_empty()) {
            executed.features |= Feature::Rival;
        }
        module.globals.values().for_each(|global| executed.features |= global.features());
        executed
    }

    fn add_function(&mut self, reference: &Reference, function: FuncId, body: &Body) {
        let (module, counts_all) = (&reference.case.module, !reference.target.runs());
        let cfg = Cfg::new(body);
        let dominators = LazyCell::new(|| Dominators::new(&cfg));
        let mut returns = 0;
        for (id, block) in body.blocks.iter() {
            if !counts_all && !reference.coverage.has_block(function, id) {
                continue;
            }
            self.features |= body.block_features(id, module);
            self.add_block(body, block);
            returns += usize::from(matches!(block.terminator, Terminator::Return(_)));
            for (position, target) in block.terminator.targets().into_iter().enumerate() {
                if counts_all || reference.coverage.has_edge(function, id, position) {
                    self.add_edge(&cfg, id, target, || dominators.dominates(target, id));
                    self.add_label(&block.terminator, position, cfg.successors(id).len());
                }
            }
        }
        let function = &module.functions[function];
        self.features |= function.signature.features();
        self.features.extend((!function.hints.is_empty()).then_some(Feature::Hints));
        self.shapes.extend((returns > 1).then_some(Shape::EarlyReturn));
        self.shapes.extend((body.blocks.len() == 1).then_some(Shape::SingleBlock));
    }

    fn add_block(&mut self, body: &Body, block: &Block) {
        self.opcodes.extend(block.phis.iter().map(|_| "phi"));
        self.opcodes.extend(block.insts.iter().map(|inst| inst.op.mnemonic()));
        self.opcodes.push(block.terminator.mnemonic());
        let results = block
            .phis
            .iter()
            .map(|phi| phi.result)
            .chain(block.insts.iter().filter_map(|inst| inst.result));
        self.types.extend(results.map(|result| type_class(body.ty(result))));
    }

    fn add_edge(&mut self, cfg: &Cfg, from: BlockId, to: BlockId, is_dominated: impl Fn() -> bool) {
        self.features |= Feature::Branches;
        self.shapes.extend(cfg.is_critical_edge(from, to).then_some(Shape::CriticalEdge));
        self.shapes.extend((from == to).then_some(Shape::SelfLoop));
        if cfg.is_back_edge(from, to) {
            self.shapes |= Shape::BackEdge;
            self.features |= Feature::Loops;
            if !is_dominated() {
                self.shapes |= Shape::IrreducibleBackEdge;
                self.features |= Feature::Irreducible;
            }
        }
    }

    fn add_label(&mut self, terminator: &Terminator, position: usize, successors: usize) {
        let labels = match terminator {
            Terminator::Switch { cases, .. } => {
                self.shapes |= if position == 0 { Shape::SwitchDefault } else { Shape::SwitchCase };
                cases.len() + 1
            }
            Terminator::Branch { .. } => 2,
            _ => 1,
        };
        self.shapes.extend((labels > successors).then_some(Shape::MultiEdge));
    }
}

/// A name for the type, which it shares with others unless it is a common one.
fn type_class(ty: Type) -> &'static str {
    match ty {
        Type::I1 => "i1",
        Type::I8 => "i8",
        Type::I16 => "i16",
        Type::I32 => "i32",
        Type::I64 => "i64",
        Type::I128 => "i128",
        Type::FLOAT => "float",
        Type::DOUBLE => "double",
        Type::Scalar(Scalar::Int(_)) => "odd integer",
        Type::Scalar(_) => "ptr",
        Type::Vector(Scalar::I8, 16) => "<16 x i8>",
        Type::Vector(Scalar::I16, 8) => "<8 x i16>",
        Type::Vector(Scalar::I32, 4) => "<4 x i32>",
        Type::Vector(Scalar::I64, 2) => "<2 x i64>",
        Type::Vector(Scalar::FLOAT, 4) => "<4 x float>",
        Type::Vector(Scalar::DOUBLE, 2) => "<2 x double>",
        Type::Vector(Scalar::I1, _) => "mask",
        Type::Vector(Scalar::Int(_), _) => "other integer vector",
        Type::Vector(Scalar::Ptr(_), _) => "pointer vector",
        Type::Vector(..) => "other floating vector",
        Type::Aggregate(_) => "pair",
    }
}
