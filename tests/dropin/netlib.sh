#!/usr/bin/env bash
# Runs one of Netlib's testers with every call sent to a backend, and checks both its verdict and
# the trace.
#
#   netlib.sh PLINALG BACKEND blas|cblas|lin|sep|svd s|d|c|z [SIZE...]
#
# Without sizes it uses Netlib's own input. With them it also keeps fewer scalars and block sizes;
# svd takes up to four. NETLIB_DIR holds blas/ and lapack/, if they are not in Debian's place.
set -euo pipefail
plinalg=$(realpath "$1") backend=$2 suite=$3 type=$4
shift 4
sizes=$* count=$#

folders=(/usr/lib/*/blas/xblat3d)
lib=${NETLIB_DIR:-${folders[0]%/blas/*}}
for file in blas/{xblat3d,libblas.so.3} lapack/{xlintstd,liblapack.so.3}; do
  [[ -e $lib/$file ]] && continue
  echo "skipped: Debian's libblas-test, liblapack-test, libblas3 and liblapack3 are needed"
  exit 77
done
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

products=(gemm symm syrk syr2k trmm trsm) scalars=(0.7 '0.0 1.3') eigen=syevd
if [[ $type == [cz] ]]; then
  products+=(hemm herk her2k) scalars=('(0.7,-0.9)' '(0.0,0.0) (1.3,-1.1)') eigen=heevd
fi

# The input of a tester, with `edits` as a sed script if sizes were given.
input() { sed "${sizes:+$2}" "$lib/$1" >input; }
# Replaces the count on line $1 with $2, and the values on the next line with $3.
values() { echo "$1s/.*/$2/; $(($1 + 1))s/.*/$3/;"; }
product_edits() {
  values "$1" "$count" "$sizes"
  values $(($1 + 2)) 1 "${scalars[0]}"
  values $(($1 + 4)) 2 "${scalars[1]}"
}

# `passes` is how many sets of tests the tester must report as passed.
case $suite in
  blas)
    tester=blas/xblat3$type routines=("${products[@]/%/_}") passes=$((2 * ${#products[@]}))
    input "blas/${type}blat3.in" "$(product_edits 9)"
    ;;
  cblas)
    tester=blas/x${type}cblat3 routines=("${products[@]}") passes=$((3 * ${#products[@]}))
    input "blas/${type}in3" "$(product_edits 8)"
    ;;
  lin)
    tester=lapack/xlintst$type routines=(potrf_ posv_ getrf_ gesv_ geqrf_) passes=10
    input "lapack/${type}test.in" "$(values 2 "$count" "$sizes") $(values 4 "$count" "$sizes")
      $(values 6 1 2) $(values 8 1 20)"
    sed -i -E '17,${/^.(GE|PO|QR) /!d}' input
    ;;
  sep)
    tester=lapack/xeigtst$type routines=("${eigen}_") passes=3
    input lapack/sep.in "$(values 2 "$count" "$sizes") $(values 4 1 10)"
    ;;
  svd)
    tester=lapack/xeigtst$type routines=(gesdd_) passes=3
    rows='' columns=''
    for m in $sizes; do for n in $sizes; do rows+="$m " columns+="$n "; done; done
    input lapack/svd.in "$(values 2 $((count * count)) "$rows") 4s/.*/$columns/; $(values 5 1 20)"
    ;;
esac
prefix=$type
[[ $suite != cblas ]] || prefix=cblas_$type

# The CBLAS testers link to the reference's internals, so the reference is the program's own BLAS.
# Calls may be left to it only if they have no work, or if a factorization fails as it was meant to.
failed=0
LD_LIBRARY_PATH=$lib/blas:$lib/lapack OPENBLAS_NUM_THREADS=1 PLINALG_OFFLOAD_MIN=0 PLINALG_TRACE=1 \
  "$plinalg" run --backend "$backend" -- "$lib/$tester" <input 2>&1 >output |
  awk -v wanted="${routines[*]/#/$prefix}" -v backend="${backend%:*}" '
    $2 == "warning:" || $2 == "error:" { print; bad = 1 }
    $2 != "drop-in:" { next }
    $5 == "taken" {
      taken[$3]++; total["taken by " $7]++
      if ($7 != backend && !(backend == "cuda-kernels" && $7 == "cuda")) bad = 1
      next
    }
    { routine = $3; sub(/.* left: /, ""); total["left, " $0]++ }
    $0 == "the factorization failed" && routine ~ /potrf|posv|getrf|gesv/ { next }
    $0 != "a bad argument" && $0 != "a workspace query" { bad = 1 }
    END {
      for (i = split(wanted, names); i > 0; i--) {
        counts = " " names[i] " " taken[names[i]] + 0 counts
        if (!taken[names[i]]) bad = 1
      }
      for (outcome in total) printf "%s: %d; ", outcome, total[outcome]
      print "taken:" counts
      exit bad
    }' >summary || failed=1

[[ $suite != blas ]] || cat "${type}blat3.out" >>output
passed=$(grep -ci passed output || true)
complaints='fail|suspect|fatal|illegal|abandoned|error code|\*\*\*|info *='
if ((failed || passed < passes)) || grep -qiE "$complaints" output; then
  grep -iE -m20 "$complaints" output || tail -n 20 output
  echo "FAILED $backend $suite $type: $passed of at least $passes sets passed; $(cat summary)"
  exit 1
fi
echo "passed $backend $suite $type: $passed sets; $(cat summary)"
