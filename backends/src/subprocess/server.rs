//! A child that reads one request a line, and answers with lines.

use std::io::{self, Write};
use std::process::{Command, ExitStatus, Stdio};

use super::child::WatchedChild;

/// Dropping it closes the child's standard input.
pub struct Server(WatchedChild);

pub enum Response {
    Line(String),
    /// It has ended, with these messages since the last request.
    Exited(ExitStatus, String),
}

impl Server {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        WatchedChild::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped())).map(Self)
    }

    pub fn send(&mut self, request: &str) {
        self.0.take_messages();
        let stdin = self.0.process.stdin.as_mut();
        // If it is dead, `receive` says so.
        let _ = stdin.map(|stdin| stdin.write_all([request, "\n"].concat().as_bytes()));
    }

    pub fn receive(&mut self) -> io::Result<Response> {
        let (child, mut status, mut searched) = (&mut self.0, None, 0);
        loop {
            if let Some(end) = child.output[searched..].iter().position(|byte| *byte == b'\n') {
                let line = String::from_utf8_lossy(&child.output[..searched + end]).into_owned();
                child.output.drain(..=searched + end);
                return Ok(Response::Line(line));
            }
            if let Some(status) = status {
                return Ok(Response::Exited(status, child.take_messages()));
            }
            searched = child.output.len();
            status = child.wait_a_tick()?;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_answers_and_dies_with_the_messages_of_its_last_request() {
        let script =
            "read a; head -c 200000 /dev/zero >&2; echo $a; read b; echo $b >&2; echo bye; exit 3";
        let mut server = Server::start(Command::new("sh").args(["-c", script])).unwrap();
        for (request, answer) in [("one", "one"), ("two", "bye")] {
            server.send(request);
            assert!(matches!(server.receive().unwrap(), Response::Line(line) if line == answer));
        }
        let Response::Exited(status, messages) = server.receive().unwrap() else {
            panic!("a line")
        };
        assert_eq!((status.code(), &*messages), (Some(3), "two\n"));
    }
}
