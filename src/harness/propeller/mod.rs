//! What the harness knows about Propeller: small programs that it can build, run, record and edit,
//! and the checkers that judge flows and layouts.

mod case;
pub mod certificate;
mod encode;
mod flows;
mod generating;
mod matching;
mod module;
mod operations;
mod program;
mod readers;
mod recordings;
mod run;
mod seals;

pub use encode::Features;
pub(super) use module::{MODULE, observed_layout};
pub use program::{Block, Function, Program};
pub use recordings::{PerfFile, branch_stacks};
pub use run::{Run, Truth, counts_of};

use self::readers::{address_map, cluster_example, clusters, map_example, recording, recording_example};
use super::area::Area;
use super::property::Property;

const PROPERTIES: &[Property] = &[
    Property { name: "propeller_clusters", floor: 30, check: clusters, example: cluster_example },
    Property { name: "propeller_address_map", floor: 30, check: address_map, example: map_example },
    Property { name: "propeller_recording", floor: 30, check: recording, example: recording_example },
    Property { name: "propeller_generate", floor: 90, check: generating::generate, example: <[u8]>::to_vec },
    Property { name: "propeller_match", floor: 60, check: matching::matching, example: <[u8]>::to_vec },
    Property { name: "flow_inference", floor: 70, check: flows::inference, example: <[u8]>::to_vec },
    Property { name: "flow_layout", floor: 70, check: flows::layout, example: <[u8]>::to_vec },
];

pub(super) const AREA: Area = Area {
    name: "propeller",
    extension: "txt",
    properties: PROPERTIES,
    check_file: clusters,
    perform: operations::perform,
    seals: seals::seals,
};
