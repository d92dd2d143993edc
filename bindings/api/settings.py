"""Every environment variable. The library, oshinfo and the manual all read this table."""

from .model import Setting

SETTINGS = (
    Setting(
        "SHMEM_SYMMETRIC_SIZE",
        "a size such as 512M or 1.5G",
        "no cap",
        "The most that one PE may have allocated from the symmetric heap. The suffixes k, m, g"
        " and t are powers of 1024. The heap needs no sizing, so this is only a cap.",
        aliases=("SMA_SYMMETRIC_SIZE", "SHMEM_SYMMETRIC_HEAP_SIZE"),
    ),
    Setting(
        "SHMEM_VERSION",
        "any",
        "unset",
        "Print the library's version at start-up.",
        aliases=("SMA_VERSION",),
    ),
    Setting("SHMEM_INFO", "any", "unset", "Print all settings at start-up.", aliases=("SMA_INFO",)),
    Setting(
        "SHMEM_DEBUG",
        "any",
        "unset",
        "Make each PE print what it set up, and why a team was refused.",
        aliases=("SMA_DEBUG",),
    ),
    Setting(
        "ISOMEM_TIMEOUT",
        "a time of 0.2 seconds to 24 hours, such as 30, 30s or 5m; or 0",
        "0, which is no limit",
        "A wait that lasts longer ends the job with a table of what each PE is doing. PE 0's value"
        " holds for PEs that have none.",
    ),
    Setting(
        "ISOMEM_CHECK",
        "1 or 0",
        "0",
        "Report transfers that leave their block or variable or touch freed memory, sources that"
        " change before their non-blocking puts are complete, and other mistakes that take time to"
        " find. PE 0's value holds.",
    ),
    Setting(
        "ISOMEM_REORDER",
        "1 or 0",
        "0",
        "Hold puts and atomics back, and let later ones overtake them, wherever the standard"
        " allows, so that a missing fence or quiet shows on one machine. It overrides"
        " ISOMEM_TRANSPORTS, and each PE is then a node. PE 0's value holds.",
    ),
    Setting(
        "ISOMEM_STATS",
        "1 or 0",
        "0",
        "Print at the end the calls, bytes and time of each routine, the time spent waiting, and"
        " the traffic between PEs. PE 0's value holds.",
    ),
    Setting(
        "ISOMEM_TRACE",
        "a file's name, such as trace.json",
        "no trace",
        "Write the job's calls to that file at the end, for Perfetto. PE 0's value holds.",
    ),
    Setting(
        "ISOMEM_STATIC_DATA",
        "shared or private",
        "shared",
        "With private, the program's global and static variables stay ordinary memory: fork"
        " need not copy them, and they are not symmetric.",
    ),
    Setting(
        "ISOMEM_WAIT",
        "auto, spin or sleep",
        "auto",
        "How a PE waits. With auto it spins, yields and sleeps as the load suggests. With spin"
        " it never gives up its CPU, and with sleep it does so at once.",
    ),
    Setting(
        "ISOMEM_TRANSPORTS",
        "a list of shm, verbs, tcp and reorder",
        "shm,verbs,tcp",
        "The transports that may be used. Without shm, PEs on one machine use the network too."
        " With verbs and without tcp, a job that cannot use RDMA fails."
        " The test transport reorder lies over TCP, and reorders at random all that the standard"
        " allows. PE 0's value holds for PEs that have none.",
    ),
    Setting(
        "ISOMEM_PES_PER_NODE",
        "a positive number",
        "all on the machine",
        "Split each machine into pretend nodes of that many consecutive PEs, which share no"
        " memory with each other. PE 0's value holds for PEs that have none.",
    ),
    Setting(
        "ISOMEM_NET_IFACE",
        "a list of interfaces, such as ib0,eth1",
        "any that reaches the peer",
        "The network interfaces on which a PE may be reached from other machines.",
    ),
    Setting(
        "ISOMEM_VERBS_DEVICE",
        "a list of DEVICE, DEVICE:PORT or DEVICE:PORT:GID, such as mlx5_0,mlx5_1:1:3",
        "the nearest of the fastest active ports",
        "The RDMA devices to use. They are dealt out in turn to the PEs of each machine.",
    ),
    Setting(
        "ISOMEM_VERBS_ATOMICS",
        "auto, cpu or nic",
        "auto",
        "Who executes atomics in a job that uses verbs. With cpu the target's CPU does, and with"
        " nic its device, also for PEs of the same node. With auto the device takes those that"
        " it can keep atomic with the CPU's. PE 0's value holds for PEs that have none.",
    ),
    Setting(
        "ISOMEM_VERBS_CLASS",
        "a number up to 255",
        "0",
        "The traffic class of RoCE packets, which is four times their DSCP. On InfiniBand it is"
        " the service level, up to 15.",
    ),
    Setting(
        "ISOMEM_DEVICE",
        "auto, host or cuda",
        "auto, which is cuda if there is a GPU",
        "What holds the device heap and runs streams and kernels. With host, threads of the CPU"
        " do. It is opened by the first routine that needs it.",
    ),
    Setting(
        "ISOMEM_PEER_TIMEOUT",
        "a time of 2 seconds to 24 hours, such as 90, 90s or 5m",
        "60 seconds",
        "How long a peer's machine may stay silent before the job ends. A peer that only"
        " computes is not silent. PE 0's value holds for PEs that have none.",
    ),
    Setting(
        "ISOMEM_JOB_KEY",
        "a random text of 16 bytes or more, the same on all PEs",
        "the contents of ~/.isomem-key, which is made on first use",
        "The secret by which PEs know each other when they meet at an address, or under torchrun"
        " on several hosts. It is never printed.",
        secret=True,
    ),
    Setting(
        "ISOMEM_RENDEZVOUS_TIMEOUT",
        "a time of 2 seconds to 24 hours, such as 90, 90s or 5m",
        "120 seconds, but no limit for plain shmem_init under oshrun, mpirun or srun",
        "How long a start waits for all PEs to come, unless the program sets rendezvous_timeout.",
    ),
    Setting(
        "ISOMEM_LAUNCH_WITH",
        "srun, mpirun, prterun or mpiexec with any options, or options alone",
        "srun in a Slurm allocation, or else the first of the others on PATH",
        "The launcher to which oshrun hands a job of several hosts.",
    ),
    Setting(
        "ISOMEM_LOG",
        "debug, info, warn, error or fatal",
        "warn",
        "The lowest level of message to log. It overrides shmemx_set_log_level.",
    ),
    Setting("SHMEM_CC", "a command", "the compiler that built Isomem", "What oshcc runs."),
    Setting("SHMEM_CXX", "a command", "the compiler that built Isomem", "What oshc++ runs."),
    Setting(
        "SHMEM_FC", "a command", "the compiler that built Isomem, or gfortran", "What oshfort runs."
    ),
    Setting("ISOMEM_PE", "a number", "set by oshrun", "The PE's number, for wrapper scripts."),
    Setting("ISOMEM_NPES", "a number", "set by oshrun", "The number of PEs, likewise."),
    Setting("ISOMEM_LAUNCHER", "a name", "set by oshrun", "The socket on which oshrun listens."),
    Setting(
        "ISOMEM_OVERSEER",
        "a text",
        "set by oshrun",
        "Where an oshrun that has handed its job to another launcher listens for PE 0.",
        secret=True,
    ),
    Setting(
        "ISOMEM_WORKER",
        "a text",
        "set by a session",
        "The ticket with which a worker process joins its session. It is never printed.",
        secret=True,
    ),
    Setting("ISOMEM_JOB_CPUS", "a list such as 0-3,8", "set by oshrun", "CPUs for helper threads."),
)
