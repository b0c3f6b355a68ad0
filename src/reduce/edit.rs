//! The changes that passes propose.

use std::rc::Rc;

use phidiff_ir::Draft;

/// It is planned for the base of a draft, and may follow any others.
pub type Edit = Rc<dyn Fn(&mut Draft)>;

pub fn edit(change: impl Fn(&mut Draft) + 'static) -> Edit {
    Rc::new(change)
}
