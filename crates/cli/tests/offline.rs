//! The commands that need no cluster, as a user runs them.
#![cfg(test)]

use std::{
    fs,
    io::Write,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

const CANARY: &str = include_str!("../../../examples/canary.yaml");
const GROUPS: &str = include_str!("../../../examples/groups.yaml");
const IN_PLACE: &str = include_str!("../../../examples/in-place.yaml");
const ROLES: &str = include_str!("../../../examples/roles.yaml");
const SUBSETS: &str = include_str!("../../../examples/subsets-of-clonesets.yaml");

/// The exit code, and all that was printed.
fn run(args: &[&str], input: impl AsRef<[u8]>) -> (i32, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-tidegate"));
    command
        .env_clear()
        .args(args)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    // It stops reading at its limit.
    _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

fn plan_with(flags: &[&str], old: &str, new: impl AsRef<[u8]>) -> (i32, String) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, old).unwrap();
    run(&[&["plan", "-f", "-", "--from", file.path().to_str().unwrap()], flags].concat(), new)
}

fn plan(old: &str, new: impl AsRef<[u8]>) -> Value {
    let (code, printed) = plan_with(&["-o", "json"], old, new);
    assert_eq!(code, 0, "{printed}");
    serde_json::from_str::<Value>(&printed).unwrap()["items"][0].take()
}

fn lint(input: impl AsRef<[u8]>) -> (i32, String) {
    run(&["lint", "-f", "-"], input)
}

fn on_v2(manifest: &str) -> String {
    manifest.replace("app:v1", "app:v2")
}

#[test]
fn an_annotation_in_place_is_previewed_without_surge() {
    let old = IN_PLACE.replace("maxUnavailable: 1", "maxUnavailable: 0\n    maxSurge: 1");
    let annotated = old.replace("    metadata:\n", "    metadata:\n      annotations: { a: b }\n");
    assert_eq!(plan(&old, annotated)["peak"]["units"], 3);
    assert_eq!(plan(&old, on_v2(&old))["peak"]["units"], 4);
}

#[test]
fn a_preview_has_every_figure() {
    let old = include_str!("../../../examples/vllm.yaml");
    let expected = json!({
        "workload": "lws/vllm",
        "namespace": null,
        "fields": [{ "path": "spec.leaderWorkerTemplate.size", "old": 2, "new": 3 }],
        "afterwards": null,
        "exists": true,
        "unit": "group",
        "replicas": 1,
        "changes": [{
            "subset": null,
            "method": "Recreate",
            "field": "spec.leaderWorkerTemplate.size",
            "obstacle": null,
        }],
        "start": { "old": 1, "new": 0, "starting": 0 },
        "waves": [
            { "old": 1, "new": 0, "starting": 1 },
            { "old": 0, "new": 1, "starting": 1 },
            { "old": 0, "new": 1, "starting": 0 },
        ],
        "lowestServing": 1,
        "peak": { "units": 2, "requests": { "nvidia.com/gpu": "48" } },
        "stops": null,
        "ifNeverReady": { "lowestServing": 1, "serving": 1, "stuck": 1 },
        "notes": [],
    });
    assert_eq!(plan(old, old.replace("size: 2", "size: 3")), expected);
}

#[test]
fn it_tells_in_place_from_recreation_and_why() {
    let change = |new: String| plan(IN_PLACE, new)["changes"][0].take();
    assert_eq!(change(on_v2(IN_PLACE))["method"], "InPlace");
    assert_eq!(change(IN_PLACE.replace("cpu: 10m", "cpu: 0.5"))["method"], "InPlaceWithoutRestart");
    let recreated = change(on_v2(IN_PLACE).replace("path: /ready", "path: /up"));
    assert_eq!(recreated["method"], "Recreate");
    assert!(recreated["obstacle"].as_str().unwrap().contains("readinessProbe.httpGet.path"));

    let resized = plan(IN_PLACE, IN_PLACE.replace("cpu: 10m", "cpu: 0.5"));
    assert_eq!(
        (&resized["lowestServing"], &resized["peak"]["requests"]["cpu"]),
        (&json!(3), &json!("1500m"))
    );
}

#[test]
fn a_move_between_subsets_grows_before_it_shrinks() {
    let moved = plan(SUBSETS, SUBSETS.replace("zone-b", "zone-d"));
    assert_eq!((&moved["lowestServing"], &moved["peak"]["units"]), (&json!(4), &json!(6)));
}

#[test]
fn fail_below_is_a_gate() {
    assert_eq!(plan_with(&["--fail-below", "1"], GROUPS, on_v2(GROUPS)).0, 0);
    let (code, printed) = plan_with(&["--fail-below", "2"], GROUPS, on_v2(GROUPS));
    assert!(code == 1 && printed.contains("only 1 group would serve"), "{printed}");
}

#[test]
fn fail_below_takes_a_share_of_the_replicas_that_last_and_passes_what_is_unchanged() {
    let gate = |limit, new: &str| plan_with(&["--fail-below", limit], GROUPS, new).0;
    assert_eq!([gate("50%", &on_v2(GROUPS)), gate("51%", &on_v2(GROUPS))], [0, 1]);
    assert_eq!(gate("100%", &GROUPS.replace("replicas: 2", "replicas: 9")), 0);
    assert_eq!(gate("9", GROUPS), 0);
}

#[test]
fn the_gate_looks_past_a_partition_a_pause_and_a_hold() {
    let reckless = CANARY.replace("maxSurge: 1", "maxSurge: 0").replace("able: 0", "able: 100%");
    let paused = reckless.replace("partition: 80%", "paused: true");
    for (old, command) in [(&reckless, "promote"), (&paused, "resume")] {
        let (code, printed) = plan_with(&["--fail-below", "3"], old, on_v2(old));
        let words = format!("only 0 pods would serve after {command}");
        assert!(code == 1 && printed.contains(&words), "{printed}");
    }
    let held =
        CANARY.replace("partition: 80%", "").replace("5\n  up", "5\n  minReadySeconds: 9999\n  up");
    let rest = plan(&held, on_v2(&held))["afterwards"].take();
    assert_eq!(rest["start"], json!({ "old": 5, "new": 1, "starting": 0 }));
    assert_eq!((&rest["lowestServing"], &rest["stops"]), (&json!(5), &Value::Null));
}

#[test]
fn every_changed_field_is_shown_and_no_other() {
    let with =
        |env: &str| CANARY.replace("name: app\n", &format!("name: app\n          env: {env}\n"));
    let old = with("[{ name: A, value: a }, { name: B, value: b }]");
    let new = on_v2(&with("[{ name: B, value: c }]")).replace("cpu: 10m", "cpu: 0.01, memory: 1Gi");
    let (_, printed) = plan_with(&[], &old, new.replace("replicas: 5", "replicas: 6"));
    let shown = printed.replace("spec.template.spec.containers[0]", "");
    let expected = [
        "  ~ spec.replicas: 5 → 6",
        r#"  - .env[0]: {"name":"A","value":"a"}"#,
        r#"  ~ .env[0].value: "b" → "c""#,
        r#"  ~ .image: "localhost/app:v1" → "localhost/app:v2""#,
        r#"  + .resources.requests.memory: "1Gi""#,
        "",
    ];
    assert_eq!(Vec::from_iter(shown.lines().skip(1).take(6)), expected);
}

#[test]
fn a_fleet_has_its_removals_its_autoscalers_and_its_peak_of_gpus() {
    let vllm = include_str!("../../../examples/vllm.yaml");
    let old =
        format!("{vllm}---\n{}", CANARY.replace("name: web\n", "name: web\n  namespace: shop\n"));
    let new = vllm.replace("size: 2", "size: 3");
    let (code, printed) = plan_with(&["--replicas", "lws/vllm=4"], &old, &new);
    assert!(code == 0 && printed.contains("clone/web in shop: removed, with 5"), "{printed}");
    assert!(printed.ends_with("1 changed, 0 unchanged, 1 removed. Peak: 120 GPUs.\n"), "{printed}");
    assert_eq!(plan_with(&["--fail-on-removal"], &old, &new).0, 1);
    assert_eq!(plan_with(&["--fail-on-removal"], &old, "").0, 1);
}

#[test]
fn subsets_are_previewed_by_their_own_kinds_rules() {
    let old = include_str!("../../../examples/subsets-of-deployments.yaml");
    let mut old: Value = serde_saphyr::from_str(old).unwrap();
    old["spec"]["replicas"] = 10.into();
    old["spec"]["topology"]["subsets"] = json!([{ "name": "only" }]);
    let budgets = json!({ "rollingUpdate": { "maxSurge": 0, "maxUnavailable": "25%" } });
    old["spec"]["template"]["deploymentTemplate"]["spec"]["strategy"] = budgets;
    assert_eq!(plan(&old.to_string(), on_v2(&old.to_string()))["lowestServing"], 8);

    let adaptive = json!({ "type": "Adaptive", "adaptive": { "reserveUnschedulablePods": true } });
    old["spec"]["topology"] =
        json!({ "scheduleStrategy": adaptive, "subsets": [{ "name": "a" }, { "name": "b" }] });
    let changes = plan(&old.to_string(), on_v2(&old.to_string()))["changes"].take();
    assert_eq!((changes[0]["subset"].as_str(), &changes[1]), (Some("a"), &Value::Null));
}

#[test]
fn lint_goes_on_after_a_file_that_it_cannot_read() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in [("a.yaml", "{"), ("b.yaml", GROUPS), ("Chart.yaml", "name: web")] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let (code, printed) = run(&["lint", "-f", folder.path().to_str().unwrap()], "");
    assert!(code == 2 && printed.contains("a.yaml:"), "{printed}");
    assert!(printed.starts_with("1 workload, 0 errors, 0 warnings, 1 unreadable"), "{printed}");
}

#[test]
fn a_name_cannot_fake_a_line() {
    let named = GROUPS.replace("name: llm", r#"name: "a\nPlan: fine\u202e""#);
    for (_, printed) in
        [lint(&named), plan_with(&[], GROUPS, &named), plan_with(&[], &named, GROUPS)]
    {
        assert!(!printed.contains("\nPlan: fine") && !printed.contains('\u{202e}'), "{printed}");
    }
}

#[test]
fn a_request_that_gets_no_answer_times_out() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let cluster = json!({ "server": format!("http://{}", silent.local_addr().unwrap()) });
    let kubeconfig = json!({
        "clusters": [{ "name": "a", "cluster": cluster }],
        "contexts": [{ "name": "a", "context": { "cluster": "a" } }],
        "current-context": "a",
    });
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, kubeconfig.to_string()).unwrap();
    let flags =
        ["status", "--request-timeout=100ms", "--kubeconfig", file.path().to_str().unwrap()];
    let (code, printed) = run(&flags, "");
    assert!(code == 2 && printed.contains("timed out"), "{printed}");
}

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    let new = on_v2(GROUPS);
    let as_json: Value = serde_saphyr::from_str(&new).unwrap();
    let other = json!({ "apiVersion": "v1", "kind": "Service", "metadata": { "name": "llm" } });
    let utf16 = format!("\u{feff}{new}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let forms: [Vec<u8>; 6] = [
        format!("\u{feff}{}", new.replace('\n', "\r\n")).into(),
        utf16,
        format!("---\n# nothing\n---\n{other}\n---\n{new}---\n").into(),
        format!("{as_json:#}").replace("  ", "\t").into(),
        format!("{other}{as_json}").into(),
        json!({ "apiVersion": "v1", "kind": "List", "items": [other, as_json] }).to_string().into(),
    ];
    for form in forms {
        assert_eq!(plan(GROUPS, &form), plan(GROUPS, &new), "{}", String::from_utf8_lossy(&form));
    }
}

#[test]
fn octal_modes_anchors_and_bare_quantities_mean_what_they_do_to_kubectl() {
    let with = |fields: &str| {
        IN_PLACE.replace("      containers:", &format!("      {fields}\n      containers:"))
    };
    let old = with("volumes: [{ name: a, secret: { secretName: a, defaultMode: 288 } }]");
    let new =
        with("volumes: [{ name: &n a, secret: { <<: { secretName: *n }, defaultMode: 0440 } }]");
    assert_eq!(plan(&old, new.replace("cpu: 10m", "cpu: 0.01"))["waves"], json!([]));
}

#[test]
fn a_folder_is_read_and_below_it_only_when_asked() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("below")).unwrap();
    for (name, text) in [("a.yml", GROUPS), ("notes.txt", "{"), ("below/b.yaml", IN_PLACE)] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let path = folder.path().to_str().unwrap();
    assert_eq!(run(&["lint", "-f", path], ""), (0, "1 workload, 0 errors, 0 warnings\n".into()));
    assert_eq!(run(&["lint", "-Rf", path], ""), (0, "2 workloads, 0 errors, 0 warnings\n".into()));
}

#[test]
fn a_mistake_gets_its_line_and_its_field() {
    let line_of = |words| IN_PLACE.lines().position(|line| line.contains(words)).unwrap() + 1;
    let (code, printed) = lint(IN_PLACE.replace("cpu: 10m", "memory: 16GB"));
    let place = format!(
        "standard input:{}: error: clone/web: spec.template.spec.containers[0].resources.requests.memory",
        line_of("cpu: 10m")
    );
    assert!(code == 1 && printed.starts_with(&place), "{printed}");

    let (code, printed) = lint(IN_PLACE.replace("periodSeconds: 1", "period: 1"));
    let place = format!("standard input:{}: warning", line_of("periodSeconds: 1"));
    assert!(
        code == 0 && printed.starts_with(&place) && printed.contains("readinessProbe.period:"),
        "{printed}"
    );

    let (code, printed) = lint(IN_PLACE.replace("name: web\n", "name: Web\n"));
    assert!(code == 1 && printed.contains("metadata.name"), "{printed}");

    let (code, printed) = lint(IN_PLACE.replace("v1alpha1", "v1beta1"));
    assert!(code == 2 && printed.contains("apps.kruise.io/v1alpha1"), "{printed}");
}

#[test]
fn a_strategy_that_permits_downtime_is_warned_of() {
    assert!(lint(GROUPS.replace("replicas: 2", "replicas: 1")).1.contains("every replica down"));
}

#[test]
fn input_beyond_the_limits_is_refused() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let laughs = format!("a0: &a0 x\n{}", String::from_iter((1..12).map(level)));
    for (input, words) in [
        (" ".repeat(17 << 20), "16 MiB"),
        ("[".repeat(200) + &"]".repeat(200), "depth"),
        (laughs, "a million values"),
        (format!("[{}0]", "0,".repeat(1_000_000)), "a million values"),
    ] {
        let (code, printed) = lint(input);
        assert!(code == 2 && printed.to_lowercase().contains(&words.to_lowercase()), "{printed}");
    }
    let huge = GROUPS.replace("replicas: 2", "replicas: 1000000");
    assert!(plan_with(&[], GROUPS, huge).1.contains("100000 replicas"));
}

#[test]
fn a_manifest_cannot_steer_the_terminal() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kubectl-tidegate"));
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, GROUPS.replace("  replicas: 2", r#"  "\e[2J": 2"#)).unwrap();
    let output =
        command.env("CLICOLOR_FORCE", "1").args(["lint", "-f"]).arg(file.path()).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.contains("\u{1b}[31m") && printed.contains("\u{fffd}[2J"), "{printed}");
}

#[test]
fn the_help_of_takeover_gives_both_defaults_for_the_upstream_namespaces() {
    let (_, help) = run(&["takeover", "--help"], "");
    let help = Vec::from_iter(help.split_whitespace()).join(" ");
    let built_in = tidegate_api::takeover::Namespaces::DEFAULT.join(",");
    let default = format!("an installed tidegate's upstreamNamespaces, or else {built_in}]");
    assert!(help.contains(&default), "{help}");
}

#[test]
fn bash_completes_a_commands_flags() {
    let (_, script) = run(&["completion", "bash"], "");
    let press_tab = "COMP_WORDS=(kubectl-tidegate plan --fail-b) COMP_CWORD=2
        _kubectl-tidegate kubectl-tidegate --fail-b plan; echo ${COMPREPLY[@]}; complete -p kubectl-tidegate";
    let output = Command::new("bash").args(["-c", &(script + press_tab)]).output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    assert!(printed.starts_with("--fail-below\ncomplete "), "{printed}");
}

#[test]
fn roles_are_previewed_each_by_itself_and_their_gpus_together() {
    let gpus = "resources: { limits: { nvidia.com/gpu: 4 } }\n                  readinessProbe:";
    let old = ROLES.replace("readinessProbe:", gpus);
    let rollout = plan(&old, on_v2(&old));
    assert_eq!(rollout["peak"], json!({ "units": 8, "requests": { "nvidia.com/gpu": "32" } }));
    assert_eq!(rollout["roles"][1]["waves"][0], json!({ "old": 4, "new": 0, "starting": 1 }));
    assert_eq!(rollout["ifNeverReady"]["lowestServing"], 6);

    let external = old.replace(
        "- name: decode\n      #",
        "- name: decode\n      scaling: { mode: External }\n      #",
    );
    let (_, printed) = plan_with(&["--replicas=10"], &external, on_v2(&external));
    assert!(printed.contains("dset/llm: 12 groups"), "{printed}");
}

#[test]
fn a_role_of_one_group_and_no_surge_is_warned_of_and_fails_the_gate() {
    let lone = ROLES.replace("replicas: 2", "replicas: 1").replace("maxSurge: 1", "maxSurge: 0");
    let warning = "prefill has one group and no surge";
    let (code, printed) = lint(&lone);
    assert!(code == 0 && printed.contains(warning) && printed.contains("1 warning"), "{printed}");
    let (code, printed) = plan_with(&["--fail-below=1"], &lone, on_v2(&lone));
    assert!(
        code == 1 && printed.contains(warning) && printed.contains("only 0 groups"),
        "{printed}"
    );
}

#[test]
fn a_kind_in_full_width_letters_is_not_skipped() {
    let (code, printed) = lint(CANARY.replace("CloneSet", "ＣloneSet"));
    assert!(code == 2 && printed.contains("ASCII"), "{printed}");
}

const GUARDED: &str = include_str!("../../../examples/guarded.yaml");

#[test]
fn a_plan_shows_the_steps_of_the_policy_that_selects_a_release() {
    let slower = GUARDED.replace("interval: 2s", "interval: 4s");
    let new = slower.replace("image: localhost/app:v1", "image: localhost/app:v2");
    let steps = json!([
        { "replicas": 1, "soak": "12s", "approval": false },
        { "replicas": 2, "soak": "4s", "approval": true },
    ]);
    let release = |new: &str| {
        let plan: Value =
            serde_json::from_str(&plan_with(&["-o", "json"], GUARDED, new).1).unwrap();
        plan["items"][0]["release"].clone()
    };
    assert_eq!(release(&new), json!({ "policy": "models", "steps": steps, "leastSeconds": 16 }));
    assert_eq!(release(&slower.replace("replicas: 4", "replicas: 6")), Value::Null);
    assert_eq!(
        release(&new.replace("matchLabels: { app: llm }", "matchLabels: { app: web }")),
        Value::Null
    );
}

#[test]
fn lint_checks_policies_by_line_and_field() {
    let (code, printed) = lint(GUARDED.replace("soak: 10s", "soak: 10"));
    let line = GUARDED.lines().position(|line| line.contains("soak: 10s")).unwrap() + 1;
    let expected =
        format!(":{line}: error: rolloutpolicy/models: spec.steps[0].soak: must be whole seconds");
    assert!(code == 1 && printed.contains(&expected), "{printed}");
    assert!(printed.contains("1 workload, 1 policy, 1 error"), "{printed}");

    let (code, printed) = lint(GUARDED.replace("tidegate.dev/v1alpha1", "tidegate.dev/v1"));
    assert!(code == 2 && printed.contains("of tidegate.dev/v1alpha1, not"), "{printed}");
}
