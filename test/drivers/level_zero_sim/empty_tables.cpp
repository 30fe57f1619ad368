// Loader 1.8 refuses a driver that lacks any of its tables, so these exist and stay empty.

#define EMPTY(name)                                                                                \
  extern "C" [[gnu::visibility("default")]] int name##ProcAddrTable(int, void *) { return 0; }

// clang-format off
EMPTY(zeGetCommandQueue) EMPTY(zeGetDeviceExp) EMPTY(zeGetEventExp) EMPTY(zeGetFabricEdgeExp)
EMPTY(zeGetFabricVertexExp) EMPTY(zeGetFence) EMPTY(zeGetImage) EMPTY(zeGetImageExp)
EMPTY(zeGetKernelExp) EMPTY(zeGetPhysicalMem) EMPTY(zeGetSampler) EMPTY(zeGetVirtualMem)
EMPTY(zesGetDevice) EMPTY(zesGetDiagnostics) EMPTY(zesGetDriver) EMPTY(zesGetEngine)
EMPTY(zesGetFabricPort) EMPTY(zesGetFan) EMPTY(zesGetFirmware) EMPTY(zesGetFrequency)
EMPTY(zesGetLed) EMPTY(zesGetMemory) EMPTY(zesGetPerformanceFactor) EMPTY(zesGetPower)
EMPTY(zesGetPsu) EMPTY(zesGetRas) EMPTY(zesGetScheduler) EMPTY(zesGetStandby)
EMPTY(zesGetTemperature) EMPTY(zetGetCommandList) EMPTY(zetGetContext) EMPTY(zetGetDebug)
EMPTY(zetGetDevice) EMPTY(zetGetKernel) EMPTY(zetGetMetric) EMPTY(zetGetMetricGroup)
EMPTY(zetGetMetricGroupExp) EMPTY(zetGetMetricQuery) EMPTY(zetGetMetricQueryPool)
EMPTY(zetGetMetricStreamer) EMPTY(zetGetModule) EMPTY(zetGetTracerExp)
    // clang-format on
