//! Weighted graphs: count inference, block layout and function order. It knows no file format.
//!
//! ```
//! use profseal::flow::{Code, Counts, Graph};
//!
//! // An `if` whose second arm is the hot one.
//! let graph = Graph::new(4, vec![(0, 1), (0, 2), (1, 3), (2, 3)]);
//! let counts = Counts { blocks: vec![10, 1, 9, 10], edges: vec![1, 9, 1, 9] };
//! let code = Code { graph: &graph, counts: &counts, sizes: &[16; 4], is_indirect: &[false; 4] };
//! assert_eq!(code.lay_out(), [0, 2, 3, 1]);
//! ```

mod chains;
mod circulation;
mod cover;
mod graph;
mod infer;
mod layout;
mod order;

pub use graph::{Counts, Graph};
pub use infer::{Estimate, Inference, Problem};
pub use layout::{Code, Score};
pub use order::{Call, Routine, order_functions};
