//! A private Postgres that lives no longer than this process.

use std::fs::{self, File, Permissions, TryLockError};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::fs::{PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use nix::unistd::{Uid, User};
use tokio::process::{Child, ChildStdin, Command};
use tokio::time::sleep;

use super::{binaries, files};

/// Runs its arguments with our folder as descriptor 9, and interrupts them when standard input ends. That is a pipe
/// from us, which the kernel closes however we die.
///
/// The shell moves the pipe to descriptor 8 and the folder, handed over as standard output, to 9. It leaves a subshell
/// waiting on the pipe, and then becomes the program.
const LEASH: &str = r#"exec 8<&0 9<&1 0</dev/null 1>&2; (read -r _ <&8; kill -s INT 0) 9<&- & exec "$@" 8<&-"#;

const POLL: Duration = Duration::from_millis(10);
/// How long an earlier run's Postgres may take to finish stopping.
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Postgres {
    cluster: Cluster,
    port: u16,
    process: Leashed,
}

/// The folder of one Postgres, and how to run programs on it.
struct Cluster {
    folder: PathBuf,
    binaries: PathBuf,
    password: String,
    settings: Vec<String>,
    /// Postgres refuses to run as root.
    user: Option<User>,
}

struct Leashed {
    child: Child,
    /// Kept apart from `child`, whose `wait` would close it.
    leash: Option<ChildStdin>,
}

impl Postgres {
    /// Creates the database in `folder` on first use. `settings` are `name=value`.
    pub async fn start(folder: &Path, settings: &[&str]) -> anyhow::Result<Self> {
        let cluster = Cluster::open(folder, settings).await?;
        if !cluster.folder.join("data").exists() {
            cluster.initialise().await?;
        }

        // The last run's port keeps DATABASE_URL the same. Any port can be taken before Postgres binds it.
        let port_file = folder.join("port");
        let mut wanted = fs::read_to_string(&port_file).ok().and_then(|port| port.parse().ok()).unwrap_or(0);
        let mut attempts = 3;
        loop {
            let bind = |port| TcpListener::bind((Ipv4Addr::LOCALHOST, port));
            let port = bind(wanted).or_else(|_| bind(0))?.local_addr()?.port();
            attempts -= 1;
            match cluster.serve(port).await {
                Ok(process) => {
                    files::write_private(&port_file, &port.to_string())?;
                    return Ok(Self { cluster, port, process });
                }
                Err(error) if attempts == 0 => return Err(error),
                Err(_) => wanted = 0,
            }
        }
    }

    pub fn url(&self, database: &str) -> String {
        format!("postgres://fleetplane:{}@127.0.0.1:{}/{database}", self.cluster.password, self.port)
    }

    /// Starts it again on the same port, after [`Self::stop`] or a crash.
    pub async fn restart(&mut self) -> anyhow::Result<()> {
        self.stop().await?;
        self.process = self.cluster.serve(self.port).await?;
        Ok(())
    }

    /// Restarts it whenever it ends. Returns only when that fails.
    pub async fn keep_running(&mut self) -> anyhow::Result<()> {
        loop {
            let status = self.process.child.wait().await?;
            tracing::warn!(%status, "Postgres has ended; starting it again");
            self.process.leash = None;
            sleep(Duration::from_secs(1)).await;
            self.restart().await?;
        }
    }

    pub async fn stop(&mut self) -> anyhow::Result<ExitStatus> {
        self.process.leash = None;
        Ok(self.process.child.wait().await?)
    }
}

impl Cluster {
    async fn open(folder: &Path, settings: &[&str]) -> anyhow::Result<Self> {
        fs::create_dir_all(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        // Postgres's user may pass through to `data`, and do nothing else here.
        fs::set_permissions(folder, Permissions::from_mode(0o711))?;
        let user = if Uid::effective().is_root() {
            let user = User::from_name("postgres")?.or(User::from_name("nobody")?);
            Some(user.context("Postgres does not run as root, and there is no user `postgres` or `nobody`")?)
        } else {
            None
        };
        let version = fs::read_to_string(folder.join("data/PG_VERSION")).ok();
        Ok(Self {
            folder: std::path::absolute(folder)?,
            binaries: binaries::find(version.as_deref().map(str::trim)).await?,
            password: files::secret(&folder.join("password"))?,
            settings: settings.iter().map(|setting| format!("--{setting}")).collect(),
            user,
        })
    }

    /// A file in the folder, as Postgres should name it. Another user may be unable to walk the real path, as under
    /// a 0700 home, but can always start from a descriptor that it was handed.
    fn path_for_postgres(&self, name: &str) -> PathBuf {
        let is_handed = self.user.is_some() && cfg!(target_os = "linux");
        let folder = if is_handed { Path::new("/proc/self/fd/9") } else { &self.folder };
        folder.join(name)
    }

    /// Builds the data apart and renames it, so that an interrupted start leaves nothing half made.
    async fn initialise(&self) -> anyhow::Result<()> {
        let lock = self.lock().await?;
        let draft = self.folder.join("draft");
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        fs::create_dir(&draft)?;
        if let Some(user) = &self.user {
            for path in [&draft, &self.folder.join("password")] {
                chown(path, Some(user.uid.as_raw()), Some(user.gid.as_raw()))?;
            }
        }

        let mut initdb = self.command("initdb", lock)?;
        initdb.args(["--username=fleetplane", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C"]);
        initdb.arg("--pwfile").arg(self.path_for_postgres("password")).arg("-D").arg(self.path_for_postgres("draft"));
        if !Leashed::spawn(initdb)?.child.wait().await?.success() {
            return Err(self.failure("initdb"));
        }
        Ok(fs::rename(draft, self.folder.join("data"))?)
    }

    /// Returns once Postgres takes connections, however long its recovery lasts.
    async fn serve(&self, port: u16) -> anyhow::Result<Leashed> {
        let lock = self.lock().await?;
        // The lock proves the file stale. Postgres would trust it if another process had since been given that ID.
        let pid_file = self.folder.join("data/postmaster.pid");
        if pid_file.exists() {
            fs::remove_file(&pid_file)?;
        }

        let mut postgres = self.command("postgres", lock)?;
        postgres.arg("-D").arg(self.path_for_postgres("data")).arg(format!("--port={port}"));
        postgres.args(["--listen_addresses=127.0.0.1", "--unix_socket_directories="]).args(&self.settings);
        let mut process = Leashed::spawn(postgres)?;
        while !fs::read_to_string(&pid_file).is_ok_and(|text| text.lines().any(|line| line.trim() == "ready")) {
            if process.child.try_wait()?.is_some() {
                return Err(self.failure("Postgres"));
            }
            sleep(POLL).await;
        }
        Ok(process)
    }

    /// Every Postgres process inherits this descriptor, so the lock is free only when the last of them has gone.
    async fn lock(&self) -> anyhow::Result<File> {
        let (folder, deadline) = (File::open(&self.folder)?, Instant::now() + STOP_TIMEOUT);
        loop {
            match folder.try_lock() {
                Ok(()) => return Ok(folder),
                Err(TryLockError::Error(error)) => bail!(error),
                Err(TryLockError::WouldBlock) => {
                    ensure!(Instant::now() < deadline, "another Postgres is still using {}", self.folder.display());
                    sleep(POLL).await;
                }
            }
        }
    }

    fn command(&self, program: &str, locked_folder: File) -> anyhow::Result<Command> {
        let log = File::create(self.folder.join("log"))?;
        log.set_permissions(Permissions::from_mode(0o600))?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", LEASH, "sh"]).arg(self.binaries.join(program));
        command.stdin(Stdio::piped()).stdout(locked_folder).stderr(log);
        // A group of its own is what the leash signals, and keeps Ctrl-C from stopping Postgres before we have drained.
        command.process_group(0).current_dir("/").env_clear().env("LC_ALL", "C");
        if let Some(user) = &self.user {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
        }
        Ok(command)
    }

    fn failure(&self, program: &str) -> anyhow::Error {
        let log = fs::read_to_string(self.folder.join("log")).unwrap_or_default();
        anyhow!("{program} from {} failed on {}:\n{}", self.binaries.display(), self.folder.display(), log.trim_end())
    }
}

impl Leashed {
    fn spawn(mut command: Command) -> anyhow::Result<Self> {
        let mut child = command.spawn().context("cannot run /bin/sh")?;
        Ok(Self { leash: child.stdin.take(), child })
    }
}
