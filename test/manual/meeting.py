"""What surrounds the manual's excerpt that names other hosts and their files. It is only parsed."""

import getpass

import isomem


def meet(unique_id, rank, size, comm):
    isomem.init(unique_id, rank, size)  # PE 0 sent isomem.get_unique_id()
    isomem.init(address="tcp://node1:7000", rank=rank, size=size)
    isomem.init(allgather=comm.allgather, rank=comm.rank, size=comm.size)  # mpi4py

    tls = isomem.TLS("ca.pem", "pe.pem", "pe.key", password=getpass.getpass)
    isomem.init(address="tcp://node1:7000", rank=rank, size=size, tls=tls)
