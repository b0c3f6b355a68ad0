//! What the passes know of the case that they propose edits for.

use phidiff_ir::{BlockId, Body, Case, Constant, FuncId, Inst, Lane, SecondaryMap, Target, Value};
use phidiff_oracle::{Coverage, Interpreter, RunValue, Site};

/// A candidate may take this many times the steps of its base, and a few more.
const STEP_ALLOWANCE: (u64, u64) = (2, 500);

pub struct Analysis<'a> {
    pub case: &'a Case,
    pub target: Target,
    /// The first value that each variable took in the first call, if a constant can state it.
    values: SecondaryMap<FuncId, SecondaryMap<Value, Option<Constant>>>,
    /// What the first call executed and its steps, if it is conclusive.
    run: Option<(Coverage, u64)>,
}

impl<'a> Analysis<'a> {
    pub fn new(case: &'a Case, target: Target) -> Self {
        let mut analysis = Self { case, target, values: SecondaryMap::new(), run: None };
        analysis.run = analysis.record();
        analysis
    }

    fn record(&mut self) -> Option<(Coverage, u64)> {
        let module = &self.case.module;
        let mut interpreter = Interpreter::new(module, self.target).ok()?;
        interpreter.set_noise(self.case.noise);
        let map = interpreter.map().clone();
        let run = interpreter.run_watched(self.case.calls.first()?, |function, value, lanes| {
            let slot = &mut self.values[function][value];
            if slot.is_none() && RunValue::has_constant(lanes) {
                let body = module.functions[function].body.as_ref();
                *slot = body.map(|body| {
                    RunValue { ty: body.ty(value), lanes: (&*lanes).into() }.to_constant(&map)
                });
            }
        });
        run.ok().map(|run| (run.coverage, run.steps))
    }

    /// The steps that a candidate may take, unless even its base is inconclusive.
    pub fn step_limit(&self) -> Option<u64> {
        self.run.as_ref().map(|(_, steps)| STEP_ALLOWANCE.0 * steps + STEP_ALLOWANCE.1)
    }

    /// The function that the first call names.
    pub fn entry(&self) -> Option<(FuncId, &'a Body)> {
        let function = self.case.calls.first()?.function;
        Some((function, self.case.module.functions[function].body.as_ref()?))
    }

    /// A constant to stand for a value: what it first was, with zero for whatever is not known.
    pub fn constant_for(&self, function: FuncId, body: &Body, value: Value) -> Constant {
        let seen = body.as_constant(value).or(self.values[function][value].as_ref());
        let mut constant = seen.cloned().unwrap_or_else(|| Constant::zero(body.ty(value)));
        let unknown =
            constant.lanes.iter_mut().filter(|lane| matches!(lane, Lane::Undef | Lane::Poison));
        unknown.for_each(|lane| *lane = Lane::Bits(0));
        constant
    }

    /// Without a conclusive run, everything counts as executed.
    pub fn ran_block(&self, function: FuncId, block: BlockId) -> bool {
        self.run.as_ref().is_none_or(|(coverage, _)| coverage.has_block(function, block))
    }

    pub fn ran_edge(&self, function: FuncId, block: BlockId, position: usize) -> bool {
        self.run.as_ref().is_none_or(|(coverage, _)| coverage.has_edge(function, block, position))
    }

    pub fn blocks(&self) -> impl Iterator<Item = (FuncId, &'a Body, BlockId)> + use<'a> {
        let bodies = self.case.module.bodies();
        bodies.flat_map(|(function, body)| body.blocks.keys().map(move |id| (function, body, id)))
    }

    pub fn instructions(&self) -> impl Iterator<Item = (Site, &'a Body, &'a Inst)> + use<'a> {
        self.blocks().flat_map(|(function, body, block)| {
            let insts = body.blocks[block].insts.iter().enumerate();
            insts.map(move |(index, inst)| (Site { function, block, index }, body, inst))
        })
    }

    /// Each phi's and instruction's result, with the site of the instruction that follows it.
    pub fn results(&self) -> impl Iterator<Item = (Site, &'a Body, Value)> + use<'a> {
        self.blocks().flat_map(|(function, body, block)| {
            let contents = &body.blocks[block];
            let phis = contents.phis.iter().map(|phi| (0, phi.result));
            let insts =
                (1..).zip(&contents.insts).filter_map(|(next, inst)| Some((next, inst.result?)));
            phis.chain(insts)
                .map(move |(index, value)| (Site { function, block, index }, body, value))
        })
    }
}
