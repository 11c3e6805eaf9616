"""Opening a link to whichever of the host's addresses works."""

from pika import URLParameters

from replay_assets.messaging._addresses import Address, AddressBook
from replay_assets.messaging._deadline import Deadline
from replay_assets.messaging._errors import TRANSPORT_FAULTS, describe
from replay_assets.messaging._link import Link
from replay_assets.messaging._topology import Topology


class Connector:
    def __init__(self, parameters: URLParameters, topology: Topology) -> None:
        self._parameters = parameters
        self._topology = topology
        self._addresses = AddressBook(parameters.host, parameters.port)

    def connect(self, deadline: Deadline) -> Link:
        """Return a link that is ready to publish."""
        addresses = self._addresses.resolve(deadline)
        faults: dict[Address, Exception] = {}
        for address in addresses:
            try:
                # A silent address must leave time for the others.
                return self._connect_to(address, deadline.share(1 if address is addresses[-1] else 0.5))
            except TRANSPORT_FAULTS as fault:
                self._addresses.demote(address)
                faults[address] = fault
        if len(faults) == 1:
            raise faults[addresses[0]]
        summary = "; ".join(f"{address[-1][0]}: {describe(fault)}" for address, fault in faults.items())
        raise ConnectionError(summary) from ExceptionGroup("every address failed", list(faults.values()))

    def _connect_to(self, address: Address, deadline: Deadline) -> Link:
        link = Link(self._parameters, address)
        try:
            link.open_channel(deadline)
            self._topology.ensure(link, deadline)
        except BaseException:
            link.abort()
            raise
        return link
