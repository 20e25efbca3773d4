"""A probe's `Memory`, with the answers that a test gives it."""


class Memory:
    def __init__(self, *, reads=False):
        self.reads, self.refusal = reads, ""
        self.kept, self.in_base, self.built = {}, {}, set()

    def memo(self, relation):
        return self.kept.get(relation, "")

    def base_memo(self, relation):
        return self.in_base.get(relation, "")

    def keep(self, relation, memo):
        self.kept[relation] = memo

    def just_built(self, relation):
        return relation in self.built

    def why_not_scan(self, relation, seconds):
        return self.refusal

    def may_read(self, relation, seconds, *, differs):
        return self.reads and seconds < float("inf")


def remembering(probe, memory):
    if memory:
        probe.use_memory(memory)
    return probe
