#!/usr/bin/env bash
# Each program in a bundle's bin/ is this script. It finds the libraries, then starts the program of
# the same name in libexec/.
set -euo pipefail
bundle=$(cd "$(dirname "$(readlink -f "$0")")/.." && pwd)

if [[ ${OVERLAP_BENCH_MPIEXEC:-} != "$bundle/libexec/mpirun" ]]; then
  # PyTorch trains with the copies that pip put beside it, whatever is on LD_LIBRARY_PATH.
  first=$bundle/lib${OVERLAP_BENCH_LIBRARY_PATH:+:$OVERLAP_BENCH_LIBRARY_PATH}
  rest=${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  while IFS= read -r site; do
    for folder in "$site"/nvidia/{cudnn,nccl,cu13,cublas,cuda_runtime}/lib; do
      [[ -d $folder ]] || continue
      if [[ -f $site/torch/__init__.py ]]; then first+=:$folder; else rest+=:$folder; fi
    done
  done < <(python3 -c 'import sys; print(*filter(None, sys.path), sep="\n")' 2>/dev/null)
  export LD_LIBRARY_PATH=$first$rest:${CUDA_HOME:-/usr/local/cuda}/lib64

  export OVERLAP_BENCH_MPIEXEC=$bundle/libexec/mpirun
  export OPAL_PREFIX=$bundle/mpi OPAL_SYSCONFDIR=$bundle/mpi OPAL_PKGDATADIR=$bundle/mpi/share
  export OMPI_MCA_mca_base_component_path=$bundle/mpi/openmpi
  export PMIX_PKGLIBDIR=$bundle/mpi/pmix  # or it would load the plug-ins of the box's own PMIx
  export OMPI_MCA_plm_rsh_agent=${OMPI_MCA_plm_rsh_agent:-false}
  export HWLOC_PLUGINS_PATH=$bundle/mpi/no-plugins
fi
exec "$bundle/libexec/$(basename "$0")" "$@"
