"""The part of the Thrift protocol that databricks-sql-connector uses."""

import time
import uuid
from functools import partial

import pyarrow as pa
from databricks.sql.thrift_api.TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.transport.TTransport import TMemoryBuffer

from tests.support.rig.compute import Operation
from tests.support.rig.syntax import Session, quote

_OK = ttypes.TStatus(ttypes.TStatusCode.SUCCESS_STATUS)
_POLL_SECONDS = 0.2
_TYPES = {
    pa.types.is_boolean: ttypes.TTypeId.BOOLEAN_TYPE,
    pa.types.is_integer: ttypes.TTypeId.BIGINT_TYPE,
    pa.types.is_floating: ttypes.TTypeId.DOUBLE_TYPE,
    pa.types.is_timestamp: ttypes.TTypeId.TIMESTAMP_TYPE,
    pa.types.is_date: ttypes.TTypeId.DATE_TYPE,
    pa.types.is_decimal: ttypes.TTypeId.DECIMAL_TYPE,
    pa.types.is_map: ttypes.TTypeId.MAP_TYPE,
    pa.types.is_list: ttypes.TTypeId.ARRAY_TYPE,
    pa.types.is_struct: ttypes.TTypeId.STRUCT_TYPE,
    pa.types.is_binary: ttypes.TTypeId.BINARY_TYPE,
}


def process(workspace, request):
    reply = TMemoryBuffer()
    protocols = TBinaryProtocolAccelerated(TMemoryBuffer(request)), TBinaryProtocolAccelerated(reply)
    TCLIService.Processor(Service(workspace)).process(*protocols)
    return reply.getvalue()


class Service:
    def __init__(self, workspace):
        self._workspace = workspace
        self._compute = workspace.compute

    def OpenSession(self, request):
        handle, session = _new_handle(), Session()
        if namespace := request.initialNamespace:
            session.catalog = (namespace.catalogName or session.catalog).lower()
            session.schema = (namespace.schemaName or session.schema).lower()
        self._compute.sessions[handle.guid] = session
        return ttypes.TOpenSessionResp(
            status=_OK,
            serverProtocolVersion=ttypes.TProtocolVersion.SPARK_CLI_SERVICE_PROTOCOL_V7,
            sessionHandle=ttypes.TSessionHandle(handle),
            canUseMultipleCatalogs=True,
        )

    def CloseSession(self, request):
        if self._session(request) is None:
            return ttypes.TCloseSessionResp(_invalid_session(request))
        self._compute.close(request.sessionHandle.sessionId.guid)
        return ttypes.TCloseSessionResp(_OK)

    def CloseOperation(self, request):
        self.CancelOperation(request)
        return ttypes.TCloseOperationResp(_OK)

    def CancelOperation(self, request):
        if operation := self._operation(request):
            operation.cancelled.set()
        return ttypes.TCancelOperationResp(_OK)

    def GetOperationStatus(self, request):
        operation = self._operation(request)
        if not operation.done.wait(_POLL_SECONDS):
            return _status(ttypes.TOperationState.RUNNING_STATE)
        if operation.error:
            return _status(ttypes.TOperationState.ERROR_STATE, str(operation.error))
        return _status(ttypes.TOperationState.FINISHED_STATE)

    def GetResultSetMetadata(self, request):
        return _results(self._operation(request).table).resultSetMetadata

    def FetchResults(self, request):
        results = _results(self._operation(request).table)
        results.resultSet.resultSetMetadata = results.resultSetMetadata
        return results.resultSet

    def ExecuteStatement(self, request):
        return ttypes.TExecuteStatementResp(**self._run(request, request.statement))

    def GetSchemas(self, request):
        like = f" like '{request.schemaName}'" if request.schemaName else ""
        statement = f"show schemas in {quote([request.catalogName])}{like}"
        return ttypes.TGetSchemasResp(**self._run(request, statement))

    def _session(self, request):
        return self._compute.use(request.sessionHandle.sessionId.guid)

    def _operation(self, request):
        return self._compute.operations.get(request.operationHandle.operationId.guid)

    def _run(self, request, statement):
        session, handle = self._session(request), _new_handle()
        if session is None:
            return {"status": _invalid_session(request)}
        run = partial(self._workspace.execute, session, statement)
        if seconds := self._workspace.receive(session, statement):
            self._compute.operations[handle.guid] = Operation(session, statement, seconds, run)
            results = ttypes.TSparkDirectResults(_status(ttypes.TOperationState.RUNNING_STATE))
        else:
            try:
                results = _results(run())
            except Exception as error:
                results = ttypes.TSparkDirectResults(_status(ttypes.TOperationState.ERROR_STATE, str(error)))
            session.used_at = time.monotonic()
        operation = ttypes.TOperationHandle(handle, ttypes.TOperationType.EXECUTE_STATEMENT, True)
        return {"status": _OK, "operationHandle": operation, "directResults": results}


def _invalid_session(request):
    message = (
        f"Invalid SessionHandle: SessionHandle [{uuid.UUID(bytes=request.sessionHandle.sessionId.guid)}]"
    )
    return ttypes.TStatus(ttypes.TStatusCode.ERROR_STATUS, errorMessage=message)


def _new_handle():
    return ttypes.THandleIdentifier(uuid.uuid4().bytes, uuid.uuid4().bytes)


def _status(state, message=None):
    return ttypes.TGetOperationStatusResp(status=_OK, operationState=state, displayMessage=message)


def _results(table):
    batches = [ttypes.TSparkArrowBatch(b.serialize().to_pybytes(), b.num_rows) for b in table.to_batches()]
    return ttypes.TSparkDirectResults(
        operationStatus=_status(ttypes.TOperationState.FINISHED_STATE),
        resultSetMetadata=ttypes.TGetResultSetMetadataResp(
            status=_OK,
            schema=ttypes.TTableSchema([_column(*numbered) for numbered in enumerate(table.schema, 1)]),
            resultFormat=ttypes.TSparkRowSetType.ARROW_BASED_SET,
            lz4Compressed=False,
            arrowSchema=table.schema.serialize().to_pybytes(),
        ),
        resultSet=ttypes.TFetchResultsResp(
            status=_OK, hasMoreRows=False, results=ttypes.TRowSet(0, [], arrowBatches=batches)
        ),
        closeOperation=ttypes.TCloseOperationResp(_OK),
    )


def _column(position, field):
    type_id = next((t for matches, t in _TYPES.items() if matches(field.type)), ttypes.TTypeId.STRING_TYPE)
    qualifiers = None
    if type_id == ttypes.TTypeId.DECIMAL_TYPE:
        sizes = {"precision": field.type.precision, "scale": field.type.scale}
        values = {name: ttypes.TTypeQualifierValue(i32Value=size) for name, size in sizes.items()}
        qualifiers = ttypes.TTypeQualifiers(values)
    entry = ttypes.TTypeEntry(primitiveEntry=ttypes.TPrimitiveTypeEntry(type_id, qualifiers))
    return ttypes.TColumnDesc(field.name, ttypes.TTypeDesc([entry]), position)
