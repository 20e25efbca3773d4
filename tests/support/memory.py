"""A probe's `Memory`, with the answers that a test gives it."""


class Memory:
    def __init__(self, *, reads=False):
        self.reads, self.refusal = reads, ""
        self.kept, self.elsewhere, self.built = {}, {}, set()

    def memos(self, relation):
        yield self.kept.get(relation, "")
        yield from self.elsewhere.get(relation, ())

    def keep(self, relation, memo):
        self.kept[relation] = memo

    def just_built(self, relation):
        return relation in self.built

    def why_not_scan(self, relation, seconds):
        return self.refusal

    def may_read(self, relation, seconds, *, differs):
        return self.reads
