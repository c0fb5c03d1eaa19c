use k8s_openapi::{
    api::{apps::v1 as apps, coordination::v1::Lease, core::v1 as core, events::v1 as events},
    apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition,
    apimachinery::pkg::apis::meta::v1::OwnerReference,
};
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request};
use tidegate_api::{
    disaggregated_set::RoleScaler, kinds::KindInfo, rollout_policy, worker_set::WorkerSet,
};

/// Everything that the controller reads or writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resource {
    Workload(&'static KindInfo),
    Claim,
    Definition,
    Deployment,
    Event,
    Lease,
    Node,
    Pod,
    PodGroup,
    Policy,
    /// Pods, under a watch of their own.
    PullPod,
    ReplicaSet,
    Revision,
    RoleScaler,
    Service,
    StatefulSet,
    WorkerSet,
}

impl Resource {
    pub fn api(self) -> ApiResource {
        match self {
            Self::Workload(kind) => kind.resource(),
            Self::Claim => ApiResource::erase::<core::PersistentVolumeClaim>(&()),
            Self::Definition => ApiResource::erase::<CustomResourceDefinition>(&()),
            Self::Deployment => ApiResource::erase::<apps::Deployment>(&()),
            Self::Lease => ApiResource::erase::<Lease>(&()),
            Self::Event => ApiResource::erase::<events::Event>(&()),
            Self::Node => ApiResource::erase::<core::Node>(&()),
            Self::Policy => rollout_policy::resource(),
            Self::Pod | Self::PullPod => ApiResource::erase::<core::Pod>(&()),
            Self::PodGroup => ApiResource::from_gvk(&GroupVersionKind::gvk(
                "scheduling.volcano.sh",
                "v1beta1",
                "PodGroup",
            )),
            Self::ReplicaSet => ApiResource::erase::<apps::ReplicaSet>(&()),
            Self::Revision => ApiResource::erase::<apps::ControllerRevision>(&()),
            Self::RoleScaler => ApiResource::erase::<RoleScaler>(&()),
            Self::Service => ApiResource::erase::<core::Service>(&()),
            Self::StatefulSet => ApiResource::erase::<apps::StatefulSet>(&()),
            Self::WorkerSet => ApiResource::erase::<WorkerSet>(&()),
        }
    }

    /// Whether `owner` is of this resource. Another group may have a kind of the same name.
    pub fn is(self, owner: &OwnerReference) -> bool {
        let group = owner.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        let api = self.api();
        owner.kind == api.kind && group == api.group
    }

    pub fn request(self, namespace: Option<&str>) -> Request {
        Request::new(<DynamicObject as kube::Resource>::url_path(&self.api(), namespace))
    }
}
