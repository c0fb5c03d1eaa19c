use std::borrow::Cow;

use kube::{api::ListParams, core::ObjectMeta};
use tidegate_api::{StringMap, clone_set::keys::MADE_BY, kinds::KindInfo, own_group};

use super::{
    object::{Key, annotation, controller, label},
    resource::Resource,
};

/// Which objects of a resource are watched, and the workload that each belongs to.
#[derive(Clone, Copy)]
pub enum Scope {
    /// All of them: they are the workloads.
    Itself,
    /// Those with this label, which holds the workload's name.
    NamedBy(&'static str),
    /// Those with this label, which belong to the workload of this kind that controls them. An
    /// orphan's annotation tells, or else its name, which is `<workload>-<the label's value>`.
    SuffixedBy(&'static str, &'static KindInfo),
    /// Those with this label, which holds `<workload>-<hash>`.
    Prefixing(&'static str),
    /// Those with this label, which belong to the workload of this kind that is among their owners.
    OwnedBy(&'static str, &'static KindInfo),
    /// All of them. Each concerns every workload of its namespace.
    Namespace,
}

impl Scope {
    pub fn label(self) -> Option<&'static str> {
        match self {
            Self::Itself | Self::Namespace => None,
            Self::NamedBy(label)
            | Self::OwnedBy(label, _)
            | Self::SuffixedBy(label, _)
            | Self::Prefixing(label) => Some(label),
        }
    }

    pub fn key(self, metadata: &ObjectMeta) -> Option<Key> {
        let own_name = metadata.name.as_deref()?;
        let name = match self {
            Self::Itself => own_name,
            Self::Namespace => Key::EVERY_NAME,
            Self::OwnedBy(_, kind) => {
                let mut owners = metadata.owner_references.iter().flatten();
                &owners.find(|owner| Resource::Workload(kind).is(owner))?.name
            }
            Self::NamedBy(key) => label(metadata, key)?,
            Self::Prefixing(key) => label(metadata, key)?.rsplit_once('-')?.0,
            Self::SuffixedBy(key, kind) => {
                match controller(metadata.owner_references.as_deref().unwrap_or_default()) {
                    Some(owner) => Resource::Workload(kind).is(owner).then_some(&owner.name)?,
                    None if !may_adopt(kind, metadata.annotations.as_ref()) => return None,
                    None if let Some(maker) = annotation(metadata, MADE_BY) => maker,
                    None => own_name.strip_suffix(label(metadata, key)?)?.strip_suffix('-')?,
                }
            }
        };
        Some(Key { namespace: metadata.namespace.clone()?, name: name.into() })
    }

    /// Under which key the objects of this workload are filed.
    pub fn home(self, workload: &Key) -> Cow<'_, Key> {
        match self {
            Self::Namespace => Cow::Owned(Key {
                namespace: workload.namespace.clone(),
                name: Key::EVERY_NAME.into(),
            }),
            _ => Cow::Borrowed(workload),
        }
    }

    /// A query that finds at least the objects of this workload.
    pub fn query(self, key: &Key) -> ListParams {
        let all = ListParams::default();
        match self {
            Self::Itself => all.fields(&format!("metadata.name={}", key.name)),
            Self::NamedBy(label) => all.labels(&format!("{label}={}", key.name)),
            Self::SuffixedBy(label, _) | Self::OwnedBy(label, _) | Self::Prefixing(label) => {
                all.labels(label)
            }
            Self::Namespace => all,
        }
    }
}

/// Whether an object without an owner was made by the API group of `kind`.
pub fn may_adopt(kind: &KindInfo, annotations: Option<&StringMap>) -> bool {
    kind.is_in_own_group() == annotations.is_some_and(|all| all.contains_key(own_group::MARK))
}
