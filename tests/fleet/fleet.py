"""Agent instances that share one database, and the load balancer's view of them."""

import itertools
import threading
from collections import Counter
from contextlib import contextmanager

from tests.fleet.instances import OLD, Instance


class Fleet:
    def __init__(self, old_python, new_python, folder, settings):
        self._old_python, self._new_python = old_python, new_python
        self._folder, self._settings = folder, settings
        self.rotation = []
        self._started = []
        self._in_flight = Counter()
        self._changed = threading.Condition()

    def start(self, *kinds, **settings):
        """Starts instances side by side, and leaves them out of rotation."""
        instances = []
        for kind in kinds:
            python = self._old_python if kind == OLD else self._new_python
            instances.append(Instance(kind, python, self._folder, {**self._settings, **settings}))
            self._started.append(instances[-1])
        for instance in instances:
            instance.wait_until_ready()
        return instances

    def admit(self, *instances):
        with self._changed:
            self.rotation += instances

    def retire(self, instance):
        """Sends it no more requests, lets those in flight end, and stops it."""
        with self._changed:
            self.rotation.remove(instance)
            self._changed.wait_for(lambda: not self._in_flight[instance])
        instance.stop()

    def deploy(self, *kinds, while_mixed):
        """Replaces the rotation one instance at a time, and calls `while_mixed` before each one leaves."""
        for joining, leaving in itertools.zip_longest(self.start(*kinds), list(self.rotation)):
            if joining:
                self.admit(joining)
            if leaving:
                while_mixed()
                self.retire(leaving)

    @contextmanager
    def route(self, choose):
        """Holds the instance that `choose` picks from the rotation for the length of a request."""
        with self._changed:
            instance = choose(self.rotation)
            self._in_flight[instance] += 1
        try:
            yield instance
        finally:
            with self._changed:
                self._in_flight[instance] -= 1
                self._changed.notify_all()

    def tracebacks(self):
        """The logs with errors. The SDK only logs some, such as an unreadable config, and answers 200."""
        return {instance.name: log for instance in self._started if "Traceback" in (log := instance.log())}

    def close(self):
        for instance in self._started:
            instance.stop()
            if log := instance.log():
                print(f"--- {instance.name}\n{log}")
