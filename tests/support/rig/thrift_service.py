"""The part of the Thrift protocol that databricks-sql-connector uses. Results come with the reply."""

import uuid

import pyarrow as pa
from databricks.sql.thrift_api.TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocolAccelerated
from thrift.transport.TTransport import TMemoryBuffer

from tests.support.rig.syntax import Session, quote

_OK = ttypes.TStatus(ttypes.TStatusCode.SUCCESS_STATUS)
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

    def OpenSession(self, request):
        handle, session = _new_handle(), Session()
        if namespace := request.initialNamespace:
            session.catalog = (namespace.catalogName or session.catalog).lower()
            session.schema = (namespace.schemaName or session.schema).lower()
        self._workspace.sessions[handle.guid] = session
        return ttypes.TOpenSessionResp(
            status=_OK,
            serverProtocolVersion=ttypes.TProtocolVersion.SPARK_CLI_SERVICE_PROTOCOL_V7,
            sessionHandle=ttypes.TSessionHandle(handle),
            canUseMultipleCatalogs=True,
        )

    def CloseSession(self, request):
        self._workspace.end(self._workspace.sessions.pop(request.sessionHandle.sessionId.guid))
        return ttypes.TCloseSessionResp(_OK)

    def CloseOperation(self, request):
        return ttypes.TCloseOperationResp(_OK)

    def CancelOperation(self, request):
        return ttypes.TCancelOperationResp(_OK)

    def ExecuteStatement(self, request):
        return ttypes.TExecuteStatementResp(**self._run(request, request.statement))

    def GetSchemas(self, request):
        like = f" like '{request.schemaName}'" if request.schemaName else ""
        statement = f"show schemas in {quote([request.catalogName])}{like}"
        return ttypes.TGetSchemasResp(**self._run(request, statement))

    def _run(self, request, statement):
        session = self._workspace.sessions[request.sessionHandle.sessionId.guid]
        try:
            results = _results(self._workspace.execute(session, statement))
        except Exception as error:
            status = _status(ttypes.TOperationState.ERROR_STATE, str(error))
            results = ttypes.TSparkDirectResults(operationStatus=status)
        operation = ttypes.TOperationHandle(_new_handle(), ttypes.TOperationType.EXECUTE_STATEMENT, True)
        return {"status": _OK, "operationHandle": operation, "directResults": results}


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
