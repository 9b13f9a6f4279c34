//! `wattmatch node`

use std::fs::File;
use std::io::{BufReader, Write, stdout};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use wattmatch_core::{same_name, unknown};
use wattmatch_engines::dedup::{ENGINES, Link, Settings, send_file};
use wattmatch_engines::{Config, Value};

use crate::fault::usage;
use crate::node::Node;

#[derive(clap::Args)]
#[command(
    after_help = "The protocol has no authentication and no encryption: use it on a network that you trust.

Examples:
  wattmatch node --engine gd-vanilla sink --out received
  wattmatch node --engine gd-vanilla source readings.bin"
)]
pub struct Args {
    #[command(subcommand)]
    role: Role,
    /// The node's class: raw is basic, then dd and the gd engines
    #[arg(long, global = true, default_value = "gd-vanilla", value_name = "NAME")]
    engine: String,
    /// The value of a parameter; may be repeated
    #[arg(long, global = true, value_name = "NAME=VALUE")]
    set: Vec<String>,
}

const ADDRESS: &str = "127.0.0.1:7420";

#[derive(clap::Subcommand)]
enum Role {
    /// Send a file, and end once the sink has confirmed it
    Source {
        /// The file
        file: PathBuf,
        /// The stream's name at the sink [default: the file's]
        #[arg(long)]
        name: Option<String>,
        #[command(flatten)]
        next: Next,
    },
    /// Take streams in, and send them on
    #[command(mut_arg("to", |arg| arg.default_value(None).required(true)))]
    Intermediate {
        #[command(flatten)]
        listen: Listen,
        #[command(flatten)]
        next: Next,
    },
    /// Take streams in, and keep each as a file
    Sink {
        #[command(flatten)]
        listen: Listen,
        /// The folder for the files
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

#[derive(clap::Args)]
struct Listen {
    /// Where to listen; a bare port means loopback, and port 0 any free one
    #[arg(long, value_name = "ADDRESS", default_value = ADDRESS, value_parser = address)]
    listen: SocketAddr,
}

#[derive(clap::Args)]
struct Next {
    /// The next node
    #[arg(long, value_name = "ADDRESS", default_value = ADDRESS, value_parser = address)]
    to: SocketAddr,
    /// How long to go on reconnecting to it
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    patience: u32,
}

fn address(text: &str) -> Result<SocketAddr, String> {
    if let Ok(port) = text.parse() {
        return Ok(SocketAddr::from(([127, 0, 0, 1], port)));
    }
    let mut found = text
        .to_socket_addrs()
        .map_err(|error| format!("{error}; write HOST:PORT"))?;
    found
        .next()
        .ok_or_else(|| "that host has no address".into())
}

impl Next {
    fn link(&self) -> Link {
        Link {
            address: self.to,
            patience: Duration::from_secs(self.patience.into()),
        }
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let engine = ENGINES
        .iter()
        .find(|known| same_name(known.name, &args.engine));
    let names = ENGINES.iter().map(|known| known.name);
    let engine = engine.ok_or_else(|| usage(unknown("engine", &args.engine, names)))?;
    let pairs = args.set.iter().map(|setting| {
        let (name, value) = setting
            .split_once('=')
            .ok_or_else(|| usage(format!("--set {setting}: write NAME=VALUE")))?;
        Ok((name.trim().replace('-', "_"), Value::Text(value.into())))
    });
    let config = pairs.collect::<anyhow::Result<Config>>()?;
    let settings = Settings::new(*engine, &config).map_err(|error| usage(error.to_string()))?;
    let (node, Listen { listen }) = match args.role {
        Role::Source { file, name, next } => {
            let data =
                File::open(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let name = name.unwrap_or_else(|| {
                file.file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into()
            });
            // A broken socket must not pass for a closed standard output.
            let sent = send_file(BufReader::new(data), &name, next.link(), &settings);
            let (bytes, wire) = sent.map_err(|error| {
                anyhow::anyhow!("cannot send {} to {}: {error}", file.display(), next.to)
            })?;
            let totals = serde_json::json!({ "name": name, "bytes": bytes, "sent_bytes": wire.sent, "returned_bytes": wire.returned });
            writeln!(stdout(), "{totals}")?;
            return Ok(ExitCode::SUCCESS);
        }
        Role::Intermediate { listen, next } => (Node::Intermediate(next.link()), listen),
        Role::Sink { listen, out } => {
            std::fs::create_dir_all(&out)
                .with_context(|| format!("cannot make {}", out.display()))?;
            (Node::Sink(out), listen)
        }
    };
    let listener =
        TcpListener::bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
    if !listen.ip().is_loopback() {
        eprintln!(
            "warning: the protocol has no authentication, so anyone who reaches {listen} can send data"
        );
    }
    writeln!(stdout(), "{}", listener.local_addr()?)?;
    node.run(&listener, settings, |line| {
        _ = writeln!(std::io::stderr(), "{line}")
    })
}
