//! Commands that keep running in a sandbox, and looking at what they serve.

use marina_engine::base::aggregate::Timestamp;
use marina_engine::base::limits::IMAGE_BYTES;
use marina_engine::base::refusal::Refusal;
use marina_engine::isolation::sandbox::{Probe, Process, Service, redact};

use crate::{Guest, broken};

const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
const SHOWN_BODY_CHARS: usize = 2048;

/// `born PID` prints when a living process started: the 22nd field of its `stat`, which is the 20th after its name.
const COMMON: &str = r#"logs=/workspace/.marina/logs
born() { stat=$(cat "/proc/$1/stat" 2>/dev/null) && set -- ${stat##*) } && [ "$1" != Z ] && echo "${20}"; }
"#;
/// The service leads a session of its own, so that it outlasts this command and can be ended whole. Its log turns
/// over at 512 KiB, and one old one is kept.
const START: &str = r#"log=$logs/$1; shift; mkdir -p "$logs" && rm -f "$log" "$log.old" && : >"$log" || exit
command -v setsid >/dev/null || { echo setsid; exit 127; }
setsid sh -c '"$@" 2>&1 | { size=0; while IFS= read -r line || [ -n "$line" ]; do
  printf "%s\n" "$line" >>"$0"; size=$((size + ${#line} + 1))
  [ $size -lt 524288 ] || { mv "$0" "$0.old"; size=0; }
done; }' "$log" "$@" >/dev/null 2>&1 &
pid=$!; sleep 0.3; echo "$pid $(born $pid)"
"#;
const STOP: &str = r#"[ "$(born "$1")" = "$2" ] || exit 0
signal() { kill -s "$2" -- "-$1" || kill "-$2" "-$1"; } 2>/dev/null
signal "$1" TERM
for _ in 1 2 3 4 5 6 7 8 9 10; do signal "$1" 0 || exit 0; sleep 0.2; done
signal "$1" KILL; true
"#;
const PROBE: &str = r#"command -v curl >/dev/null || { echo curl; exit 127; }
body=$(mktemp) || exit; trap 'rm -f "$body"' EXIT
curl -q -sS -g --noproxy '*' --max-time 10 --max-filesize 16777216 -o "$body" -w '\n%{http_code} %{time_total}\n' "$1" >"$body.said" 2>&1
tail -n 1 "$body.said"; head -c 8192 "$body"; grep '^curl:' "$body.said"; rm -f "$body.said"
"#;
/// Chromium's own sandbox needs capabilities that this one lacks.
const SCREENSHOT: &str = r#"browser=$(command -v chromium || command -v chromium-browser || command -v google-chrome) || { echo Chromium; exit 127; }
HOME=$made "$browser" --headless --no-sandbox --disable-gpu --disable-dev-shm-usage --no-proxy-server --hide-scrollbars \
  --user-data-dir="$made/profile" --window-size=1280,800 --timeout=20000 --screenshot="$out" "$1""#;

impl Guest<'_> {
    /// `None` if it ended at once.
    pub fn start_service(&self, service: &Service) -> Result<Option<Process>, Refusal> {
        let words: Vec<&str> = [&service.id].into_iter().chain(&service.argv.0).map(String::as_str).collect();
        let said = self.text(&service.directory, &[COMMON, START].concat(), &words)?;
        Ok(said
            .split_once(' ')
            .and_then(|(pid, born)| Some(Process { pid: pid.parse().ok()?, born: born.parse().ok()? })))
    }

    /// A process that only has the same pid is left alone.
    pub fn stop_service(&self, Process { pid, born }: Process) -> Result<(), Refusal> {
        self.text("/", &[COMMON, STOP].concat(), &[&pid.to_string(), &born.to_string()]).map(drop)
    }

    /// The processes among `processes` that still run.
    pub fn living(&self, mut processes: Vec<Process>) -> Result<Vec<Process>, Refusal> {
        let pids: Vec<String> = processes.iter().map(|process| process.pid.to_string()).collect();
        let script = [COMMON, r#"for pid; do echo "$pid $(born "$pid")"; done"#].concat();
        let said = self.text("/", &script, &pids.iter().map(String::as_str).collect::<Vec<_>>())?;
        processes.retain(|Process { pid, born }| said.lines().any(|line| line == format!("{pid} {born}")));
        Ok(processes)
    }

    pub fn service_logs(&self, service: &Service) -> Result<String, Refusal> {
        let script = [COMMON, r#"cat "$logs/$1.old" "$logs/$1" 2>/dev/null | tail -c 16384"#].concat();
        self.text("/", &script, &[&service.id]).map(|logs| redact(&logs))
    }

    pub fn probe(&self, port: u16, path: &str, at: Timestamp) -> Result<Probe, Refusal> {
        let said = self.text("/", PROBE, &[&url(port, path)])?;
        let (first, body) = said.split_once('\n').unwrap_or((&said, ""));
        let figures = first
            .split_once(' ')
            .and_then(|(status, seconds)| Some((status.parse::<u16>().ok()?, seconds.parse::<f64>().ok()?)));
        let (status, seconds) = figures.ok_or_else(|| broken("The sandbox's curl gave no status."))?;
        let body = redact(body).chars().take(SHOWN_BODY_CHARS).collect();
        Ok(Probe {
            at,
            path: path.to_owned(),
            status: (status > 0).then_some(status),
            latency_ms: (seconds * 1000.0).round() as u64,
            body,
        })
    }

    pub fn screenshot(&self, port: u16, path: &str) -> Result<Vec<u8>, Refusal> {
        let picture = self.product("/", SCREENSHOT, &[&url(port, path)], ("The screenshot", IMAGE_BYTES))?;
        if picture.starts_with(PNG_SIGNATURE) {
            Ok(picture)
        } else {
            Err(Refusal::Declined("The sandbox's browser gave no PNG.".to_owned()))
        }
    }
}

fn url(port: u16, path: &str) -> String {
    format!("http://127.0.0.1:{port}{path}")
}
