//! Each analysis against its definition in terms of paths.

use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

use super::*;

fn graphs() -> impl Strategy<Value = Cfg> {
    (1..14usize).prop_flat_map(|count| vec(vec(0..count, 0..4), count)).prop_map(|targets| {
        Cfg::from_targets(targets.len(), |from| {
            targets[from.index()].iter().copied().map(BlockId::new)
        })
    })
}

fn blocks(cfg: &Cfg) -> impl Iterator<Item = BlockId> + use<> {
    (0..cfg.block_count()).map(BlockId::new)
}

/// Whether a path of allowed blocks, perhaps without any edge, leads from one block to another.
fn reaches(cfg: &Cfg, from: BlockId, to: BlockId, allowed: impl Fn(BlockId) -> bool) -> bool {
    let mut seen = vec![false; cfg.block_count()];
    let mut pending = vec![from];
    while let Some(block) = pending.pop() {
        if allowed(block) && !std::mem::replace(&mut seen[block.index()], true) {
            pending.extend(cfg.successors(block));
        }
    }
    seen[to.index()]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn only_back_edges_go_against_reverse_postorder(cfg in graphs()) {
        let place = |block| cfg.reverse_postorder().iter().position(|&other| other == block);
        for &from in cfg.reverse_postorder() {
            for &to in cfg.successors(from) {
                prop_assert!(cfg.predecessors(to).contains(&from));
                prop_assert_eq!(place(to) <= place(from), cfg.is_back_edge(from, to));
            }
        }
    }

    #[test]
    fn a_dominator_is_on_every_path(cfg in graphs()) {
        let dominators = Dominators::new(&cfg);
        for block in blocks(&cfg) {
            for other in blocks(&cfg) {
                let avoidable = reaches(&cfg, BlockId::new(0), block, |step| step != other);
                prop_assert_eq!(dominators.dominates(other, block), !avoidable);
            }
        }
    }
}

#[test]
fn deep_graphs_need_no_recursion() {
    let count = 200_000;
    let cfg = Cfg::from_targets(count, |from| {
        [(from.index() + 1) % count, from.index().min(count - 1 - from.index())].map(BlockId::new)
    });
    let last = BlockId::new(count - 1);
    assert!(Dominators::new(&cfg).dominates(BlockId::new(count - 2), last));
}
