# shellcheck shell=bash
# A slow link between ranks on one machine: a private network namespace whose loopback has a token
# bucket. Both directions share the rate. Nothing outside the namespace changes.

# Usage: on_slow_link RATE COMMAND..., with RATE as tc writes it, such as 2gbit.
# Open MPI, Gloo and NCCL are told to use the loopback in place of shared memory.
on_slow_link() {
  local as_owner=()
  [[ $EUID -eq 0 ]] || as_owner=(--map-root-user)
  # shellcheck disable=SC2016
  PATH=$PATH:/usr/sbin:/sbin OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,tcp OMPI_MCA_btl_tcp_if_include=lo \
    OMPI_MCA_oob_tcp_if_include=lo GLOO_SOCKET_IFNAME=lo \
    NCCL_SOCKET_IFNAME=lo NCCL_P2P_DISABLE=1 NCCL_SHM_DISABLE=1 NCCL_IB_DISABLE=1 \
    unshare --net "${as_owner[@]}" sh -ec 'ip link set lo up
      tc qdisc add dev lo root tbf rate "$0" burst 128kb latency 100ms
      exec "$@"' "$@"
}
