//! What a campaign's cases really executed, and why inputs were inconclusive.

use std::collections::BTreeMap;
use std::fmt;

use phidiff_ir::{
    Block, BlockId, Body, Cfg, Dominators, Feature, FeatureSet, FuncId, Scalar, Terminator, Type,
};
use phidiff_oracle::Reference;
use serde::{Deserialize, Serialize};

/// Counts by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
struct Counts(BTreeMap<String, u64>);

impl Counts {
    fn add(&mut self, name: &str, count: u64) {
        match self.0.get_mut(name) {
            Some(total) => *total += count,
            None => _ = self.0.insert(name.to_owned(), count),
        }
    }

    /// Adds each name as often as it occurs, with one look-up for all its occurrences.
    fn add_all(&mut self, mut names: Vec<&'static str>) {
        names.sort_unstable_by_key(|name| (name.as_ptr(), name.len()));
        for alike in names.chunk_by(|a, b| std::ptr::eq(*a, *b)) {
            self.add(alike[0], alike.len() as u64);
        }
    }

    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, count)| self.add(name, *count));
    }

    /// The most frequent first.
    fn rows(&self) -> Vec<(String, u64)> {
        let mut rows: Vec<_> = self.0.clone().into_iter().collect();
        rows.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        rows
    }
}

/// Counts over the code that conclusive inputs executed. On a target that is only compiled, all
/// the code counts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// Cases, by what they executed.
    features: Counts,
    shapes: Counts,
    /// Static instructions.
    opcodes: Counts,
    types: Counts,
    /// Inputs.
    inputs: Counts,
}

/// A shape of the graph that a run went through.
#[derive(enumset::EnumSetType, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
enum Shape {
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

/// What one case executed.
#[derive(Default)]
struct Executed {
    features: FeatureSet,
    shapes: Shapes,
    opcodes: Vec<&'static str>,
    types: Vec<&'static str>,
}

impl Statistics {
    pub fn record(&mut self, reference: &Reference) {
        let mut executed = Executed { shapes: Shape::Any.into(), ..Executed::default() };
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
        executed.features.iter().for_each(|feature| self.features.add(feature.into(), 1));
        executed.shapes.iter().for_each(|shape| self.shapes.add(shape.into(), 1));
        self.opcodes.add_all(executed.opcodes);
        self.types.add_all(executed.types);
        let reasons = reference
            .runs
            .iter()
            .map(|run| run.as_ref().map_or_else(|why| why.reason.into(), |_| "conclusive"));
        self.inputs.add_all(reasons.collect());
    }

    pub fn merge(&mut self, other: &Self) {
        self.features.merge(&other.features);
        self.shapes.merge(&other.shapes);
        self.opcodes.merge(&other.opcodes);
        self.types.merge(&other.types);
        self.inputs.merge(&other.inputs);
    }

    /// Each table's title and rows, the most frequent row first.
    pub fn tables(&self) -> Vec<(&'static str, Vec<(String, u64)>)> {
        vec![
            ("Cases by feature executed", self.features.rows()),
            ("Cases by graph shape executed", self.shapes.rows()),
            ("Executed instructions by opcode", self.opcodes.rows()),
            ("Executed instructions by result type", self.types.rows()),
            ("Inputs by outcome", self.inputs.rows()),
        ]
    }
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const LINE_WIDTH: usize = 100;
        for (title, rows) in self.tables() {
            writeln!(f, "{title}")?;
            let name_width = rows.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
            let count_width = rows.first().map_or(0, |(_, count)| count.to_string().len());
            for line in rows.chunks((LINE_WIDTH / (name_width + count_width + 4)).max(1)) {
                let cell = |(name, count): &(String, u64)| {
                    format!("   {count:>count_width$} {name:name_width$}")
                };
                writeln!(f, "{}", line.iter().map(cell).collect::<String>().trim_end())?;
            }
        }
        Ok(())
    }
}

impl Executed {
    fn add_function(&mut self, reference: &Reference, function: FuncId, body: &Body) {
        let (module, counts_all) = (&reference.case.module, !reference.target.runs());
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(&cfg);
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
                    self.add_edge(&cfg, &dominators, id, target);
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

    fn add_edge(&mut self, cfg: &Cfg, dominators: &Dominators, from: BlockId, to: BlockId) {
        self.features |= Feature::Branches;
        self.shapes.extend(cfg.is_critical_edge(from, to).then_some(Shape::CriticalEdge));
        self.shapes.extend((from == to).then_some(Shape::SelfLoop));
        if cfg.is_back_edge(from, to) {
            self.shapes |= Shape::BackEdge;
            self.features |= Feature::Loops;
            if !dominators.dominates(to, from) {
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
        Type::Vector(Scalar::Float, 4) => "<4 x float>",
        Type::Vector(Scalar::Double, 2) => "<2 x double>",
        Type::Vector(Scalar::I1, _) => "mask",
        Type::Vector(Scalar::Int(_), _) => "other integer vector",
        Type::Vector(Scalar::Ptr(_), _) => "pointer vector",
        Type::Vector(..) => "other floating vector",
        Type::Pair(_) | Type::VectorPair(..) => "pair",
    }
}
