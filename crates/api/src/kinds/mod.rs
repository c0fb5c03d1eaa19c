//! The table of the kinds that tidegate serves. The webhook, the flags, the metrics and the plugin
//! all go by it.

mod definition;
mod info;
mod spec;
mod table;

pub(crate) use self::definition::plain as plain_definition;
pub use self::{
    info::{KindInfo, PodSource},
    spec::{Spec, read},
    table::{
        ALL, CLONE_SET, DISAGGREGATED_SET, LEADER_WORKER_SET, TIDEGATE_CLONE_SET,
        TIDEGATE_UNITED_DEPLOYMENT, UNITED_DEPLOYMENT, UnknownKind, named, of, of_child, parent,
    },
};
