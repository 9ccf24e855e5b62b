#include "harness/config/config_file.hpp"
#include "harness/config/sweeps.hpp"
#include "tests/support/support.hpp"

namespace overlap {
namespace {

std::vector<Case> from_csv(const std::string& text) {
  return expand_sweeps(parse_csv_config("a.csv", text).sweeps, BackendKind::host, 2).cases;
}

TEST(CsvConfig, RowsOfOneKernelShareTheDefaultTotal) {
  EXPECT_THAT(from_csv("compute,size\ngemm:64x64x64:fp32,1M\ngemm:64x64x64:fp32,4M\n"),
              ElementsAre(gemm_case(kMiB), gemm_case(4 * kMiB)));
}

TEST(CsvConfig, ReadsFilesAsPeopleSaveThem) {
  for (const char* text :
       {"\xEF\xBB\xBF"
        "compute,size\r\ngemm:64x64x64:fp32,4M\r\n",
        "compute,size\rgemm:64x64x64:fp32,4M\r", "Size;Compute\n4 MiB;GEMM:64x64x64:float32",
        "compute\tsize\tload\n gemm:64x64x64:fp32 \t4MB\t\n",
        "My cases,\n\n\"compute\", \"size\",comment\n# "
        "why\n,,\n\"gemm:64x64x64:fp32\",4194304,\"a, b\"\n",
        "ID,compute,size,Remarks\n7,gemm:64x64x64:fp32,4M,slow\n",
        "compute,size,backend\ngemm:64x64x64:fp32,4M,host\ngemm:8x8x8:fp16,1M,cuda\n"}) {
    EXPECT_THAT(from_csv(text), ElementsAre(gemm_case(4 * kMiB))) << text;
  }
}

TEST(CsvConfig, ErrorsGiveFileLineColumnAndSpelling) {
  const std::pair<const char*, const char*> mistakes[] = {
      {"compute,sise\nnone,1M", "a.csv:1: unknown column 'sise'; did you mean 'size'?"},
      {"compute,size\n\nnone,4X", "a.csv:3: size: '4X' is not a size"},
      {"compute,size\nnone,\"1,5M\"", "a.csv:2: size: '1,5M' holds a comma"},
      {"compute,size\nnone,1M,2M", "a.csv:2: '2M' is in column 3, which has no name"},
      {"compute,size\n\"none,1M", "a.csv:2: a quote is not closed"},
      {"size,size\n1M,2M", "given twice"},
      {"gemm:8x8x8:fp32,1M\ncompute,size\nnone,1M", "a.csv:1: this case needs a header"},
      {"size,rounds\n1M,3", "pass --rounds instead"},
      {"compute,size\n", "holds no case"},
      {"", "holds no case"}};
  for (const auto& mistake : mistakes) {
    EXPECT_THAT(complaint([&] { from_csv(mistake.first); }), HasSubstr(mistake.second));
  }
}

}  // namespace
}  // namespace overlap
