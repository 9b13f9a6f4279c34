use serde_json::json;
use wattmatch_testing::data;

use crate::support::Lab;

const RULES: &str = r#"alert http (content:"GET"; content:"/Admin|00|"; nocase;)
alert tcp any any -> any 21 (content:"USER root";)
alert http (content:"|0|";)
# alert http (content:"off";)
"#;

/// A little-endian pcap file with one IPv4 packet, which is UDP and holds "hello".
fn capture(link_type: u32) -> Vec<u8> {
    let headers = [0xa1b2_c3d4, 0x4_0002, 0, 0, 65_535, link_type, 0, 0, 33, 33];
    let mut file: Vec<u8> = headers.into_iter().flat_map(u32::to_le_bytes).collect();
    file.extend([
        0x45, 0, 0, 33, 0, 0, 0, 0, 64, 17, 0, 0, 10, 0, 0, 1, 10, 0, 0, 2,
    ]);
    file.extend(b"\0\x01\0\x02\0\x0d\0\0hello");
    file
}

fn pick<const N: usize>(object: &serde_json::Value, keys: [&str; N]) -> serde_json::Value {
    keys.into_iter().map(|key| object[key].clone()).collect()
}

#[test]
fn inspect_accounts_for_rules() {
    let lab = Lab::new();
    lab.write("my.rules", RULES);
    let outcome = lab.ok("dataset inspect my.rules --json --select all --http-only");
    let keys = [
        "rules",
        "patterns",
        "rules_not_http",
        "rules_malformed",
        "rules_disabled",
    ];
    assert_eq!(pick(&outcome.json(), keys), json!([2, 2, 1, 1, 1]));
    assert!(outcome.stderr.starts_with("warning: my.rules:3: "));
    let table = lab.ok("dataset inspect my.rules --http-only").stdout;
    assert!(
        table
            .lines()
            .any(|line| line.contains("not HTTP") && line.ends_with(" 1")),
        "{table}"
    );
    lab.fails("dataset inspect my.rules --strict", 1, &["my.rules:3: "]);
}

#[test]
fn inspect_counts_packets_even_where_none_can_be_used() {
    let lab = Lab::new();
    let keys = ["packets", "payload_packets", "payload_bytes"];
    lab.write("good", capture(101));
    assert_eq!(
        pick(&lab.ok("dataset inspect good --json").json(), keys),
        json!([1, 1, 5])
    );
    assert_eq!(
        lab.ok("dataset inspect good --json --view raw").json()["bytes"],
        73
    );
    lab.write("bluetooth", capture(187));
    let outcome = lab.ok("dataset inspect bluetooth --json");
    assert_eq!(pick(&outcome.json(), keys), json!([1, 0, 0]));
    assert!(outcome.stderr.contains("link type 187"));
    lab.fails(
        "dataset export bluetooth --out payload",
        1,
        &["link type 187"],
    );
    assert!(!lab.path("payload").exists());
}

#[test]
fn bad_input_and_wrong_usage_have_their_own_status() {
    let lab = Lab::new();
    lab.write("empty", "");
    lab.fails("dataset inspect missing", 1, &["missing: no such file"]);
    lab.fails("dataset inspect empty", 1, &["empty: no patterns"]);
    lab.fails("dataset generate htpp", 2, &["did you mean `http`"]);
    lab.fails(
        "dataset generate random --patterns empty",
        2,
        &["--patterns"],
    );
    lab.fails("dataset fetch et-2016", 2, &["did you mean `et-2015`"]);
}

#[test]
fn export_writes_lists_and_payloads_and_spares_existing_files() {
    let lab = Lab::new();
    lab.write("my.rules", RULES);
    lab.write("capture", capture(101));
    assert_eq!(
        lab.ok("dataset export my.rules --disabled").stdout,
        "/admin|00|\tnocase\nUSER root\noff\n"
    );
    let filtered = lab
        .ok("dataset export my.rules --select all --min-length 4 --max-length 7 --case-sensitive");
    assert_eq!(filtered.stdout, "/Admin|00|\n");
    lab.ok("dataset export capture --min-bytes 12 --out stream");
    lab.fails("dataset export capture --out stream", 2, &["--force"]);
    assert_eq!(lab.read("stream"), "hellohellohe");
    lab.ok("dataset export capture --max-bytes 4 --out stream --force");
    assert_eq!(lab.read("stream"), "hell");
}

#[test]
fn generated_files_match_as_their_generators_do() {
    let lab = Lab::new();
    lab.ok("dataset generate rules,count=50 --out list");
    lab.ok("dataset generate http,size=100kB --patterns list --out stream");
    let scan = |patterns, traffic| {
        lab.ok(&format!(
            "scan --engine aho-corasick --patterns {patterns} --traffic {traffic}"
        ))
        .stdout
    };
    let matches = scan("list", "stream");
    assert!((190..210).contains(&matches.lines().count()));
    assert_eq!(
        matches,
        scan("synthetic:rules,count=50", "synthetic:http,size=100kB")
    );
}

#[test]
fn published_rules_export_as_the_published_lists() {
    let Some(data) = data() else { return };
    let (lab, data) = (Lab::new(), data.display());
    let hash = |arguments: String| {
        lab.ok(&format!("dataset inspect --json {arguments}"))
            .json()["sha256"]
            .take()
    };
    for (list, filters) in [("et-all", ""), ("et-long", "--min-length 4")] {
        let rules = format!("'{data}/rules/et-2015.tar.gz' --select all --max-length 64 {filters}");
        assert_eq!(
            hash(rules),
            hash(format!("'{data}/patterns/{list}.patterns'")),
            "{list}"
        );
    }
}

#[test]
fn a_data_set_behind_a_form_is_explained() {
    let lab = Lab::new();
    let folder = lab
        .path(".cache/wattmatch/datasets/iscx-2012")
        .display()
        .to_string();
    lab.fails("dataset fetch iscx-2012", 1, &["unb.ca", &folder]);
    lab.write(&format!("{folder}/day.pcap"), capture(101));
    assert_eq!(lab.ok("dataset fetch iscx-2012").stdout.trim(), folder);
    let table = lab.ok("dataset list").stdout;
    let here: Vec<_> = table
        .lines()
        .filter(|line| line.contains(" yes "))
        .collect();
    assert!(
        matches!(here[..], [line] if line.starts_with("iscx-2012")),
        "{table}"
    );
}

#[cfg(feature = "fetch")]
#[test]
fn fetch_prints_a_folder_that_other_commands_take() {
    use std::io::{BufRead, BufReader, Write};
    use std::time::{Duration, Instant};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    listener.set_nonblocking(true).unwrap();
    let server = std::thread::spawn(move || {
        let deadline = Instant::now() + Duration::from_secs(30);
        while Instant::now() < deadline {
            let Ok((mut stream, _)) = listener.accept() else {
                std::thread::sleep(Duration::from_millis(5));
                continue;
            };
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            write!(
                stream,
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{RULES}",
                RULES.len()
            )
            .unwrap();
            return request;
        }
        panic!("no request came");
    });
    let lab = Lab::new();
    let outcome = lab.ok(&format!(
        "dataset fetch et-open-suricata --dir sets --mirror http://{address}/"
    ));
    assert_eq!(
        server.join().unwrap()[0],
        "GET /et-open-suricata/emerging.rules.zip HTTP/1.1"
    );
    assert_eq!(outcome.stdout, "sets/et-open-suricata\n");
    assert_eq!(
        lab.ok("dataset inspect sets/et-open-suricata --json")
            .json()["patterns"],
        2
    );
}
