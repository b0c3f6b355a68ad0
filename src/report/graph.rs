//! Lays out a function's control-flow graph, with the executed path marked.

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use phidiff_ir::{BlockId, Body, EntityRef, FuncId, Module};
use phidiff_oracle::Coverage;

/// A larger graph takes long to lay out, and says little once it is.
const MAX_EDGES: usize = 120;
const CHARACTER_WIDTH: f64 = 9.0;
const MAX_LABEL: usize = 24;
const MARGIN: f64 = 8.0;
/// The tag that the layout carries through for what was executed.
const EXECUTED: &str = "executed";

/// Shapes for the page's template to draw.
pub struct Graph {
    pub function: String,
    pub boxes: Vec<BlockBox>,
    pub labels: Vec<(Point, String)>,
    pub edges: Vec<Edge>,
    least: Point,
    most: Point,
}

pub struct BlockBox {
    pub corner: Point,
    pub size: Point,
    pub executed: bool,
}

pub struct Edge {
    /// SVG path data.
    pub path: String,
    /// The layout turns back edges round, so their head is at the start.
    pub reversed: bool,
    pub executed: bool,
}

impl Graph {
    pub fn draw(module: &Module, id: FuncId, body: &Body, coverage: &Coverage) -> Option<Self> {
        let edges = edges(id, body, coverage);
        if edges.len() > MAX_EDGES || body.blocks.len() > MAX_EDGES {
            return None;
        }
        let tag = |executed| if executed { EXECUTED } else { "" };
        let lines = module.lines(body);
        let mut layout = VisualGraph::new(Orientation::TopToBottom);
        let nodes: Vec<_> = (body.blocks.keys())
            .map(|block| {
                let name = lines.names().block(block).to_string();
                let label: String = name.chars().take(MAX_LABEL).collect();
                let size = Point::new(28.0 + CHARACTER_WIDTH * label.chars().count() as f64, 30.0);
                layout.add_node(Element::create_with_properties(
                    ShapeKind::Box(label),
                    StyleAttr::simple(),
                    Orientation::LeftToRight,
                    size,
                    tag(coverage.has_block(id, block)),
                ))
            })
            .collect();
        let (loops, edges): (Vec<_>, Vec<_>) = edges.into_iter().partition(|edge| edge.0 == edge.1);
        for (from, to, executed) in edges {
            let arrow = Arrow::simple_with_properties("", tag(executed));
            layout.add_edge(arrow, nodes[from.index()], nodes[to.index()]);
        }
        let mut graph = Self {
            function: module.functions[id].name.clone(),
            boxes: Vec::new(),
            labels: Vec::new(),
            edges: Vec::new(),
            least: Point::splat(f64::MAX),
            most: Point::splat(f64::MIN),
        };
        layout.do_it(false, false, false, &mut graph);
        loops.into_iter().for_each(|(block, _, executed)| graph.add_self_loop(block, executed));
        Some(graph)
    }

    /// The layout draws these as spikes. Its boxes come in the order of the blocks.
    fn add_self_loop(&mut self, block: BlockId, executed: bool) {
        let BlockBox { corner, size, .. } = self.boxes[block.index()];
        let (x, y) = (corner.x + size.x, corner.y + size.y - 7.0);
        self.include(Point::new(x + 28.0, y));
        let path = format!("M{x:.1} {y:.1} c34 12 34 -28 0 -16");
        self.edges.push(Edge { path, reversed: false, executed });
    }

    pub fn view_box(&self) -> String {
        let corner = self.least.sub(Point::splat(MARGIN));
        let height = self.most.y - corner.y + MARGIN;
        format!("{:.0} {:.0} {:.0} {height:.0}", corner.x, corner.y, self.width())
    }

    pub fn width(&self) -> f64 {
        (self.most.x - self.least.x + 2.0 * MARGIN).round()
    }

    fn include(&mut self, point: Point) {
        self.least = Point::new(self.least.x.min(point.x), self.least.y.min(point.y));
        self.most = Point::new(self.most.x.max(point.x), self.most.y.max(point.y));
    }
}

/// One edge for each pair of blocks, executed if any between them was.
fn edges(id: FuncId, body: &Body, coverage: &Coverage) -> Vec<(BlockId, BlockId, bool)> {
    let mut edges = std::collections::BTreeMap::new();
    for (from, block) in &body.blocks {
        for (position, to) in block.terminator.targets().into_iter().enumerate() {
            *edges.entry((from, to)).or_insert(false) |= coverage.has_edge(id, from, position);
        }
    }
    edges.into_iter().map(|((from, to), executed)| (from, to, executed)).collect()
}

impl RenderBackend for Graph {
    fn draw_rect(
        &mut self,
        corner: Point,
        size: Point,
        _: &StyleAttr,
        tag: Option<String>,
        _: Option<ClipHandle>,
    ) {
        self.include(corner);
        self.include(corner.add(size));
        self.boxes.push(BlockBox { corner, size, executed: tag.as_deref() == Some(EXECUTED) });
    }

    fn draw_text(&mut self, centre: Point, text: &str, _: &StyleAttr) {
        self.labels.push((centre, text.to_owned()));
    }

    /// The first pair is the start and its control point; each later one is a control point and
    /// the point that it leads to.
    fn draw_arrow(
        &mut self,
        points: &[(Point, Point)],
        _: bool,
        (reversed, _): (bool, bool),
        _: &StyleAttr,
        tag: Option<String>,
        _: &str,
    ) {
        let mut path = String::new();
        for (index, (a, b)) in points.iter().enumerate() {
            self.include(*a);
            self.include(*b);
            let (before, between) = [("M", "C"), ("", ""), ("S", "")][index.min(2)];
            path += &format!("{before}{:.1} {:.1} {between}{:.1} {:.1} ", a.x, a.y, b.x, b.y);
        }
        self.edges.push(Edge { path, reversed, executed: tag.as_deref() == Some(EXECUTED) });
    }

    // Boxes and arrows need none of the rest.
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
